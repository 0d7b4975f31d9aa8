"""Entities in raw text."""

import os
from collections.abc import Iterable, Iterator

from maskmill.annotations.passage import Passage
from maskmill.base.cores import usable_cores
from maskmill.base.imports import naming_extras
from maskmill.ner.export import Export, is_export
from maskmill.ner.predictor import Entity, Predictor
from trainer.backends import load_keras

__all__ = ["Entity", "Tagger", "load_predictor"]


@naming_extras()
def load_predictor(model: str) -> Predictor:
    """The one place where tagging loads Keras, which an export doesn't need."""
    if is_export(model):
        return Export.load(model, usable_cores()).predictor()
    load_keras()
    from trainer.models.folder import read_model
    from trainer.ner.model import TaggingModel

    return TaggingModel.load(read_model(model)).predictor()


class Tagger:
    """Finds entities with an export, a model from `ner-train`, or a public token-classification model.

    Threads may share one.

    tagger = Tagger("run/model")
    for entity in tagger.tag("Ada Lovelace lived in London."):
        print(entity.type, entity.text, entity.start, entity.end, entity.score)
    """

    def __init__(self, model: str | os.PathLike[str]) -> None:
        self._predictor = load_predictor(os.fspath(model))

    def tag(self, text: str) -> list[Entity]:
        return next(self.tag_all([text]))

    def tag_all(self, texts: Iterable[str]) -> Iterator[list[Entity]]:
        """The entities of each text in turn. Reads ahead, and is much faster than `tag`."""
        if isinstance(texts, str):
            raise TypeError("tag_all takes several texts. For one, call tag.")
        predictions = self._predictor.predict([Passage(text)] for text in texts)
        return (prediction.entities for prediction in predictions)
