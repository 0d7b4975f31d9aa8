"""The public `Tagger`: entities in raw text, from an export."""

import os
from collections.abc import Iterable, Iterator

from maskmill.annotations.passage import Passage
from maskmill.base.cores import usable_cores
from maskmill.ner.export import Export
from maskmill.ner.predictor import Entity


class Tagger:
    def __init__(self, model: str | os.PathLike[str]) -> None:
        self._predictor = Export.load(os.fspath(model), usable_cores()).predictor()

    def tag(self, text: str) -> list[Entity]:
        return next(self.tag_all([text]))

    def tag_all(self, texts: Iterable[str]) -> Iterator[list[Entity]]:
        predictions = self._predictor.predict([Passage(text)] for text in texts)
        return (prediction.entities for prediction in predictions)
