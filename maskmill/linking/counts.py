"""Counting the entities of each concept, for the summary of a tagged corpus."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from maskmill.tagging.entity import Entity, LinkedEntity


@dataclass
class ConceptCounts:
    concepts: Counter[str] = field(default_factory=Counter)
    concept_names: dict[str, str] = field(default_factory=dict)
    unlinked: int = 0

    def add(self, entities: Iterable[Entity]) -> None:
        for entity in entities:
            if entity.concept is not None:
                self.concepts[entity.concept] += 1
                self._name(entity.concept, entity.concept_name or "")
            elif isinstance(entity, LinkedEntity):
                self.unlinked += 1

    def merge(self, stored: Mapping[str, Any]) -> None:
        """Add the counts in a mapping that has the keys of `as_json`, or none of them."""
        self.concepts.update(stored.get("concepts") or {})
        self.unlinked += stored.get("unlinked") or 0
        for id, name in (stored.get("concept_names") or {}).items():
            self._name(id, name)

    def _name(self, id: str, name: str) -> None:
        """An id of several types may have several names. Which is kept doesn't depend on the order."""
        self.concept_names[id] = min(name, self.concept_names.get(id, name))

    def as_json(self) -> dict[str, Any]:
        """Return the counts with the commonest concept first, or no keys if nothing was linked."""
        if not self.concepts and not self.unlinked:
            return {}
        ids = sorted(self.concepts, key=lambda id: (-self.concepts[id], id))
        return {
            "concepts": {id: self.concepts[id] for id in ids},
            "concept_names": {id: self.concept_names[id] for id in ids},
            "unlinked": self.unlinked,
        }
