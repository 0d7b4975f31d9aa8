"""A tagger, with the annotators and steps that ship with it. This is what every command runs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain

from maskmill.annotations.passage import Passage
from maskmill.annotations.renaming import Renaming
from maskmill.annotators.base import Annotator, Step, merge_entities
from maskmill.tagging.entity import Entity, Prediction
from maskmill.tagging.pieces import read_ahead
from maskmill.tagging.predictor import Predictor


@dataclass(frozen=True)
class Recognizer:
    """Runs the annotators and the tagger, merges their entities, and applies the steps in order.

    It is an `Annotator` itself. Threads may share one.
    """

    predictor: Predictor
    annotators: Sequence[Annotator] = ()  # Where entities overlap, an earlier one wins. The tagger is last.
    steps: Sequence[Step] = ()
    min_score: float = 0  # Entities with a lower score are left out, after the steps.
    renaming: Renaming = field(default_factory=Renaming)  # It comes last.

    @property
    def types(self) -> list[str]:
        types = (type for annotator in [*self.annotators, self.predictor] for type in annotator.types)
        return sorted(self.renaming.types(types))

    @property
    def tagger_types(self) -> list[str]:
        """Those of `types` for which its words have probabilities."""
        return sorted(self.renaming.types(self.predictor.types))

    def annotate(self, texts: Sequence[str]) -> list[list[Entity]]:
        """Returns the entities of each text, in order of their start."""
        return self._complete(texts, self.predictor.annotate(texts))

    def predict(self, documents: Iterable[Sequence[Passage]]) -> Iterator[Prediction]:
        """Yields each passage's entities, with the tagger's probabilities for its words. Reads ahead."""
        for group in read_ahead(documents):
            predictions = list(self.predictor.predict(group))
            texts = [passage.text for passage in chain.from_iterable(group)]
            completed = self._complete(texts, [prediction.entities for prediction in predictions])
            for prediction, entities in zip(predictions, completed, strict=True):
                yield prediction._replace(entities=entities)

    def _complete(self, texts: Sequence[str], tagged: list[list[Entity]]) -> list[list[Entity]]:
        """Returns the final entities of each text, given the tagger's."""
        found, *less_trusted = [*(annotator.annotate(texts) for annotator in self.annotators), tagged]
        for others in less_trusted:
            found = list(map(merge_entities, found, others))
        for step in self.steps:
            found = list(map(step, texts, found))
        if self.min_score:
            found = [[entity for entity in entities if entity.score >= self.min_score] for entities in found]
        return list(map(self._renamed, found)) if self.renaming else found

    def _renamed(self, entities: list[Entity]) -> list[Entity]:
        return [replace(entity, type=type) for entity in entities if (type := self.renaming(entity.type))]
