"""Pre-training as a task for the loop."""

from typing import Any

from maskmill.base.arithmetic import ceil_div
from trainer.models.folder import write_model
from trainer.models.layers import parts_of
from trainer.models.weights import Tensors, named_weights, snapshot
from trainer.pretraining.masked_lm import MaskedLmLoss
from trainer.pretraining.mixture import Mixture
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.options import PretrainOptions
from trainer.pretraining.sampled_softmax import CANDIDATES, SampledSoftmax
from trainer.pretraining.validation import Validation
from trainer.training.options import TrainingOptions
from trainer.training.trainable import Task
from trainer.types import Batch, Scores, Sums, Tensor

_FEWEST_STEPS = 1000
_NEXT_SENTENCE_WEIGHTS = ("bert.pooler.", "cls.seq_relationship.")


class Pretraining(Task):
    title = "A pre-trained encoder"
    curves = ("pooled_perplexity", "masked_accuracy", "next_sentence_accuracy")

    def __init__(
        self,
        model: PretrainingModel,
        data: Mixture,
        validation: Validation,
        options: PretrainOptions,
        training: TrainingOptions,
    ) -> None:
        self._model, self._data, self._validation, self._training = model, data, validation, training
        self.steps = options.steps or max(_FEWEST_STEPS, ceil_div(sum(data.records), training.batch_size))
        self.validate_every = options.validate_every or min(max(self.steps // 10, 100), 5000)
        self.schedule = options.schedule or self.schedule

        rates = [options.mask_rate or reader.settings.mask_rate for reader in data.readers]
        self._fresh_rates = rates if options.remask or options.mask_rate else None
        has_pairs = not all(reader.settings.no_next_sentence for reader in data.readers)
        has_pairs &= model.config.predicts_next_sentence
        samples = options.softmax == "sampled" and len(data.tokenizer.pieces) > 2 * CANDIDATES
        sampled = SampledSoftmax(data.token_shares) if samples else None
        self._loss = MaskedLmLoss(model, max(rates), options.penalty_weight or 0.0, has_pairs, sampled)
        self.flops_per_unit = self._loss.flops_per_token(data.length)

        every = named_weights(model)
        idle = {} if has_pairs else {n: w for n, w in every.items() if n.startswith(_NEXT_SENTENCE_WEIGHTS)}
        self.weights, self._idle = {n: w for n, w in every.items() if n not in idle}, snapshot(idle)
        if options.optimizer == "muon":
            inner = {id(part) for _, part in parts_of(model.encoder.blocks)}
            self.muon_weights = [n for n, w in every.items() if id(w) in inner and len(w.shape) == 2]

    def batches(self, start: int, first: int, count: int) -> Any:
        size, seed = self._training.batch_size, self._training.seed
        return self._data.batches(size, seed, self._fresh_rates, start, first, count)

    def turns(self, batch: Batch) -> Tensor:
        return self._loss.turns(batch)

    def loss(self, batch: Batch, seed: Tensor, turn: Tensor) -> Sums:
        return self._loss(batch, seed, turn)

    def validate(self, is_last: bool) -> Scores:
        return self._validation.scores(is_last)

    def export(self, folder: str, tensors: Tensors) -> None:
        model = self._model
        write_model(folder, model.config, self._data.tokenizer, tensors | self._idle, model.head_config())
