"""The tagger that training continues from, as a labeller of the types that new text doesn't cover."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from maskmill.annotations.renaming import Renaming
from maskmill.annotators.base import merge
from maskmill.tagging.predictor import Predictor
from maskmill.words.spans import SpanArray
from trainer.ner.data.supervision import Supervision

if TYPE_CHECKING:
    from trainer.ner.model.tagging_model import TaggingModel


@dataclass(frozen=True)
class OldTagger:
    """Its types come out renamed."""

    source: str  # As --model names it.
    model: "TaggingModel"
    renaming: Renaming = field(default_factory=Renaming)

    @cached_property
    def predictor(self) -> Predictor:
        return self.model.predictor()

    @property
    def types(self) -> list[str]:
        return self.renaming.types(self.model.settings.types)

    @property
    def label_sets(self) -> set[frozenset[str]]:
        """The sets of types that its sources labelled."""
        settings = self.model.settings
        return {frozenset(self.renaming.types(types)) for types in settings.label_sets or [settings.types]}

    def fill_in(self, known: Supervision, types: Sequence[str]) -> Supervision:
        """Returns the supervision with this tagger's entities of the types that nobody looked for there."""
        is_unlabelled = np.isin(types, self.types) & (known.miss_rates == 1).all(0)
        if not is_unlabelled.any():
            return known
        settings = self.model.settings
        found = self.predictor.decode(known.text).spans
        found = found.renumbered(list(map(self.renaming, settings.types)), types)
        found = found[is_unlabelled[found.type]]
        if settings.finds_nested:
            spans = SpanArray.concatenate([known.spans, found]).sorted()
        else:
            spans = merge(known.spans, found)
        return replace(known, spans=spans, miss_rates=known.miss_rates * ~is_unlabelled)
