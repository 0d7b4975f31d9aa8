"""Pre-training as a task for the loop."""

import math
from typing import Any

from pipeline.base.arithmetic import ceil_div
from trainer.backends.contract import Devices
from trainer.models.folder import write_model
from trainer.models.weights import Tensors, named_weights, snapshot
from trainer.pretraining.masked_lm import MaskedLmLoss
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.options import PretrainOptions
from trainer.pretraining.scoring import Scorer
from trainer.pretraining.shard_reader import ShardReader
from trainer.training.options import TrainingOptions
from trainer.training.trainable import Task
from trainer.types import Batch, Scores, Sums, Tensor

_FEWEST_STEPS = 1000
_INTERIM_RECORDS = 5000  # Validations before the last one stop here, however large the split is.
_NEXT_SENTENCE_WEIGHTS = ("bert.pooler.", "cls.seq_relationship.")


class Pretraining(Task):
    title = "A pre-trained encoder"
    curves = ("pooled_perplexity", "masked_accuracy", "next_sentence_accuracy")

    def __init__(
        self,
        model: PretrainingModel,
        reader: ShardReader,
        options: PretrainOptions,
        training: TrainingOptions,
        devices: Devices,
    ) -> None:
        self._model, self._reader, self._options, self._training = model, reader, options, training
        has_pairs = model.config.predicts_next_sentence and not reader.settings.no_next_sentence
        self._loss = MaskedLmLoss(model, reader.settings.mask_rate, options.penalty_weight, has_pairs)
        self.flops_per_unit = self._loss.flops_per_token(reader.settings.sequence_length)
        every = named_weights(model)
        idle = {} if has_pairs else {n: w for n, w in every.items() if n.startswith(_NEXT_SENTENCE_WEIGHTS)}
        self.weights, self._idle = {n: w for n, w in every.items() if n not in idle}, snapshot(idle)
        epoch = ceil_div(reader.manifest.records("train"), training.batch_size)
        self.steps = options.steps or max(_FEWEST_STEPS, epoch)
        self.validate_every = options.validate_every or min(max(self.steps // 10, 100), 5000)
        self._scorer = None
        if reader.manifest.records("validation"):
            rows_at_once = training.batch_size // devices.options.accumulate
            self._scorer = Scorer(model, reader, "validation", devices, rows_at_once)

    def batches(self, start: int, first: int, count: int) -> Any:
        size, seed = self._training.batch_size, self._training.seed
        return self._reader.training_batches(size, seed, self._options.remask, start, first, count)

    def turns(self, batch: Batch) -> Tensor:
        return self._loss.turns(batch)

    def loss(self, batch: Batch, seed: Tensor, turn: Tensor) -> Sums:
        return self._loss(batch, seed, turn)

    def validate(self, is_last: bool) -> Scores:
        return self._scorer.score(math.inf if is_last else _INTERIM_RECORDS) if self._scorer else {}

    def export(self, folder: str, tensors: Tensors) -> None:
        model = self._model
        write_model(folder, model.config, self._reader.tokenizer, tensors | self._idle, model.head_config())
