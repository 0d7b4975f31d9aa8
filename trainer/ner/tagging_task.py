"""Fine-tuning a tagger as a task for the loop."""

from functools import partial

import tensorflow as tf
from keras import ops

from trainer.models.weights import Tensors, named_weights, words_name
from trainer.ner.batching import Batching
from trainer.ner.conll import TaggedFile
from trainer.ner.model import HEAD_WEIGHTS, TaggingModel
from trainer.ner.prediction import Predictor
from trainer.ner.scoring import score_entities
from trainer.training.trainable import Task
from trainer.types import Batch, Scores, Sums, Tensor


class FineTuning(Task):
    title = "An entity tagger"
    unit = "words"
    best_by = "f1"
    curves = ("f1", "precision", "recall")

    def __init__(
        self, model: TaggingModel, batching: Batching, dev: TaggedFile, head_rate_factor: float
    ) -> None:
        self._model, self._batching, self._dev = model, batching, dev
        self.predictor = Predictor(model)
        self.weights = named_weights(model)
        self.rate_factors = {name: head_rate_factor for name in self.weights if name.startswith(HEAD_WEIGHTS)}
        # A tagged file uses a fraction of the vocabulary, whose table is most of a small model.
        self.active_rows = {words_name(model.config): batching.used_ids()}
        self.validate_every, self.steps = batching.steps_in_epoch, batching.epochs * batching.steps_in_epoch

    def batches(self, start: int, first: int, count: int) -> tf.data.Dataset:
        signature = {
            name: tf.TensorSpec([count, width], tf.int32) for name, width in self._batching.widths().items()
        }
        arrays = partial(self._batching.arrays, start, first, count)
        return tf.data.Dataset.from_generator(arrays, output_signature=signature)

    def loss(self, batch: Batch, seed: Tensor, turn: Tensor) -> Sums:
        model, is_word = self._model, batch["firsts"] > 0
        rows, length = ops.shape(is_word)
        # The words of all rows are lined up, so that the encoder finishes no padding and no later pieces.
        words = ops.cast(is_word, "int32")
        in_line = ops.maximum(ops.cumsum(ops.reshape(words, [-1])) - 1, 0)
        positions = (batch["firsts"] + length * ops.arange(rows, dtype="int32")[:, None]) * words
        lined_up = ops.segment_sum(ops.reshape(positions, [-1]), in_line, rows * ops.shape(batch["room"])[1])
        emissions = model.emissions(batch["ids"], lined_up, seed)
        emissions = ops.take(emissions, ops.reshape(in_line, (rows, length)), axis=0)
        counts = {"rows": ops.sum(words[:, 0]), "units": ops.sum(words)}
        sums = {name: ops.cast(count, "float32") for name, count in counts.items()}
        return sums | {"loss": ops.sum(model.losses(emissions, batch["tags"], is_word))}

    def validate(self, is_last: bool) -> Scores:
        sentences = self._dev.sentences
        predictions = self.predictor.predict([sentence.words for sentence in sentences])
        return score_entities((s.spans for s in sentences), (p.spans for p in predictions))

    def export(self, folder: str, tensors: Tensors) -> None:
        self._model.save(folder, tensors)
