"""`trainer.Tagger`, which opens Keras models as well as exports."""

import os

import maskmill.tagger
from maskmill.annotators.recognizer import Recognizer
from maskmill.assembly import assemble, assemble_export
from maskmill.base.cores import usable_cores
from maskmill.base.imports import explain_missing_extra
from maskmill.tagging.entity import Entity
from maskmill.tagging.export import Export
from maskmill.tagging.export_index import is_export
from trainer.backends import load_for_inference
from trainer.backends.options import InferenceOptions

__all__ = ["Entity", "Tagger", "load_recognizer"]


@explain_missing_extra()
def load_recognizer(model: str, backend: str | None = None, threads: int | None = None) -> Recognizer:
    """Returns any tagger, ready to run. Keras is loaded only if it is not an export."""
    if is_export(model):
        return assemble_export(Export.load(model, int(threads or usable_cores())))
    load_for_inference(backend, threads)
    from trainer.models.folder import read_model
    from trainer.ner.model.architectures import load_tagger

    return assemble(load_tagger(read_model(model)).predictor())


class Tagger(maskmill.tagger.Tagger):
    """Finds entities with an export, a model from `ner-train`, or a public token-classification model.

    Threads may share one. Entities with a score below `min_score` are left out. `threads` limits the cores
    that an export uses. For a Keras model it limits the whole process, if TensorFlow has not started yet.

        tagger = Tagger("run/model")
        for entity in tagger.tag("Ada Lovelace lived in London."):
            print(entity.type, entity.text, entity.start, entity.end, entity.score)
    """

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        min_score: float | None = None,
        threads: int | None = None,
        backend: str | None = None,
    ) -> None:
        self._backend = InferenceOptions(backend).backend
        super().__init__(model, min_score=min_score, threads=threads)
        self._keywords["backend"] = backend

    def _load(self, model: str, threads: int | None) -> Recognizer:
        return load_recognizer(model, self._backend, threads)
