"""Fine-tuning a tagger as a task for the loop."""

import math
from functools import partial

import tensorflow as tf
from keras import ops

from maskmill.annotations.annotated_file import AnnotatedFile
from trainer.models.weights import Tensors, named_weights, words_name
from trainer.ner.batching import Batching
from trainer.ner.model import HEAD_WEIGHTS, TaggingModel
from trainer.ner.scoring import score_predictions
from trainer.training.trainable import Task
from trainer.types import Batch, Scores, Sums, Tensor


class FineTuning(Task):
    title = "An entity tagger"
    unit = "words"
    best_by = "f1"
    curves = ("f1", "precision", "recall")

    def __init__(
        self, model: TaggingModel, batching: Batching, dev: AnnotatedFile, head_rate_factor: float
    ) -> None:
        self._model, self._batching, self._dev = model, batching, dev
        self.weights = named_weights(model)
        self.rate_factors = {name: head_rate_factor for name in self.weights if name.startswith(HEAD_WEIGHTS)}
        # A tagged file uses a fraction of the vocabulary, whose table is most of a small model.
        self.active_rows = {words_name(model.config): batching.used_ids()}
        self.validate_every, self.steps = batching.steps_in_epoch, batching.epochs * batching.steps_in_epoch

    def batches(self, start: int, first: int, count: int) -> tf.data.Dataset:
        signature = {
            name: tf.TensorSpec([count, width], tf.int32) for name, width in self._batching.widths.items()
        }
        arrays = partial(self._batching.arrays, start, first, count)
        return tf.data.Dataset.from_generator(arrays, output_signature=signature)

    def loss(self, batch: Batch, seed: Tensor, turn: Tensor) -> Sums:
        part = {
            name: ops.reshape(ops.reshape(batch[name], [-1])[: math.prod(shape)], shape)
            for name, shape in self._batching.shapes.items()
        }
        emissions = self._model.emissions(part["ids"], part["at"], seed, part["documents"])
        shape = self._batching.shapes["tags"]
        sums, sizes = (
            ops.reshape(ops.segment_sum(values, part["cells"], math.prod(shape) + 1)[:-1], (*shape, -1))
            for values in (emissions, ops.ones_like(emissions[:, :1]))
        )
        is_unit = sizes[..., 0] > 0
        losses = self._model.losses(sums / ops.maximum(sizes, 1), part["tags"], is_unit)
        units = ops.cast(is_unit, "float32")
        return {"loss": ops.sum(losses), "rows": ops.sum(units[:, 0]), "units": ops.sum(units)}

    def validate(self, is_last: bool) -> Scores:
        predictions = list(self._model.predictor().predict(self._dev.documents))
        return score_predictions(self._dev.passages, predictions, self._model.digest)

    def export(self, folder: str, tensors: Tensors) -> None:
        self._model.save(folder, tensors)
