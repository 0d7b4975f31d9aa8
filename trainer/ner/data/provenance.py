"""Who made a source's labels, and what the absence of a label means there."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

# The share of entities that partial labels are taken to miss. At 1, the best tagger would tag every word.
PARTIAL_MISS_RATE = 0.5


@dataclass(frozen=True)
class Provenance:
    complete: frozenset[str] = frozenset()  # The types of which every entity is labelled.
    partial: frozenset[str] = frozenset()  # The types of which only some are.
    by_people: bool = True
    doubtful: frozenset[str] = frozenset()  # Types that may be complete too, though no label shows it.

    @property
    def types(self) -> frozenset[str]:
        return self.complete | self.partial

    @property
    def is_gold(self) -> bool:
        """Whether a tagger can be scored against these labels."""
        return self.by_people and not self.partial

    def supersedes(self, old: "Provenance") -> bool:
        """Returns whether these labels replace older ones of the same text. Only gold ones replace gold."""
        if old.is_gold:
            return self.by_people and bool(self.complete & old.types)
        return bool(self.types & old.types) and (self.by_people or not old.by_people)

    def miss_rates(self, types: Sequence[str]) -> np.ndarray:
        """Returns for each type the probability that an entity of it has no label."""
        rates = dict.fromkeys(self.partial, PARTIAL_MISS_RATE) | dict.fromkeys(self.complete, 0.0)
        return np.array([rates.get(type, 1.0) for type in types], np.float32)

    def describe(self) -> str:
        parts = []
        for kind, types in (("labels", self.complete), ("partial labels", self.partial)):
            if types:
                parts.append(f"{kind} for {', '.join(sorted(types))}")
        labels = " and ".join(parts) or "no labels"
        return labels if self.by_people else f"model-labelled, with {labels}"
