"""Fine-tuning a tagger, as a task for the training loop."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import tensorflow as tf
from keras import ops

from maskmill.base import storage
from trainer.models.weights import Tensors, words_name
from trainer.ner.data.batching import Batcher, Blocks
from trainer.ner.data.noise import Noise
from trainer.ner.model.model_card import usage_notes
from trainer.ner.model.tagging_model import TAGGER_WEIGHTS, TaggingModel
from trainer.ner.training.plan import TrainingPlan
from trainer.ner.training.validation import Validation
from trainer.training.options import TrainingOptions
from trainer.training.trainable import Task
from trainer.types import Batch, Scores, Sums, Tensor


class FineTuning(Task):
    title = "An entity tagger"
    unit = "words"

    def __init__(
        self,
        model: TaggingModel,
        plan: TrainingPlan,
        data: Blocks,
        validation: Validation,
        steps: int,
        validate_every: int,
        options: TrainingOptions,
        micro_batches: int,
    ) -> None:
        special = model.tokenizer.special
        noise = Noise(special.mask, plan.token_dropout)
        self._batcher = Batcher(data, special, model.settings.pooling, noise, options, micro_batches)
        self._model = model
        self._validation = validation
        self.steps = steps
        self.validate_every = validate_every
        self.best_by = validation.best_by
        self.curves = validation.curves
        is_wordpiece = bool(model.tokenizer.continuation_prefix)
        self.usage = usage_notes(model.settings, model.is_transformer, is_wordpiece)
        self.weights = model.weights()

        embeddings = words_name(model.config)
        self.rate_factors = {
            name: plan.head_rate_factor for name in self.weights if name.startswith(TAGGER_WEIGHTS)
        }
        self.rate_factors[embeddings] = plan.embedding_rate_factor
        special_ids = [special.pad, special.cls, special.sep]
        if plan.token_dropout:
            special_ids.append(special.mask)
        common_ids = np.flatnonzero(data.document_counts >= plan.fewest_documents)
        self.active_rows = {embeddings: np.union1d(common_ids, special_ids)}
        self.run_files: dict[str, bytes] = {}  # By path. The run keeps them beside the model, which ships.

    def batches(self, start: int, first: int, count: int) -> tf.data.Dataset:
        signature = {
            name: tf.TensorSpec([count, size], self._batcher.specs[name].dtype)
            for name, size in self._batcher.piece_sizes.items()
        }
        batches = partial(self._batcher.batches, start, first, count)
        return tf.data.Dataset.from_generator(batches, output_signature=signature)

    def _sum_by_word(self, values: Tensor, word_index: Tensor) -> Tensor:
        """From (tokens, width) to (sentences, words, width)."""
        sums = ops.segment_sum(values, word_index, self._batcher.word_slots + 1)[:-1]  # The last is padding.
        return ops.reshape(sums, (self._batcher.sentences, -1, values.shape[-1]))

    def loss(self, batch: Batch, seed: Tensor, turn: Tensor) -> Sums:
        arrays = {
            name: ops.reshape(ops.reshape(batch[name], [-1])[: math.prod(spec.shape)], spec.shape)
            for name, spec in self._batcher.specs.items()
        }
        token_scores = self._model.token_scores(
            arrays, arrays["token_positions"], seed, arrays["sequence_ids"]
        )
        sums = self._sum_by_word(token_scores, arrays["word_index"])
        token_counts = self._sum_by_word(ops.ones_like(token_scores[:, :1]), arrays["word_index"])
        is_word = token_counts[..., 0] > 0
        losses = self._model.head.losses(sums / ops.maximum(token_counts, 1), arrays, is_word)
        words = ops.cast(is_word, "float32")
        return {"loss": ops.sum(losses), "rows": ops.sum(words[:, 0]), "units": ops.sum(words)}

    def validate(self, is_last: bool) -> Scores:
        return self._validation.score(self._model.predictor(), is_last)

    def export(self, folder: str, tensors: Tensors, scores: Scores) -> None:
        for path, content in self.run_files.items():
            storage.write_bytes(path, content)
        self.run_files = {}
        chosen = {name: scores[name] for name in ("calibration", "abbreviations") if name in scores}
        self._model.save(folder, tensors, replace(self._model.settings, **chosen))
