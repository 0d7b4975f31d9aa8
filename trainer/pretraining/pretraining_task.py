"""Pre-training as a `Task` for the training loop."""

from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any

from maskmill.base.arithmetic import ceil_div
from trainer.models.folder import write_model
from trainer.models.layers import parts_of
from trainer.models.weights import Tensors, named_weights, snapshot
from trainer.pretraining.findings import CLEARLY_WORSE, DatasetHistory, findings_of
from trainer.pretraining.masked_lm import MaskedLmLoss
from trainer.pretraining.mixture import Mixture
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.options import PretrainOptions
from trainer.pretraining.sampled_softmax import CANDIDATES, SampledSoftmax
from trainer.pretraining.validation import Validation
from trainer.training.options import TrainingOptions
from trainer.training.trainable import Conclusion, Curve, Task
from trainer.types import Batch, Scores, Sums, Tensor

_MIN_DEFAULT_STEPS = 1000
_NEXT_SENTENCE_WEIGHTS = ("bert.pooler.", "cls.seq_relationship.")


def _block_matrices(model: PretrainingModel) -> list[str]:
    """Return the checkpoint names of the matrices inside the encoder's blocks."""
    in_blocks = {id(weight) for _, weight in parts_of(model.encoder.blocks)}
    weights = named_weights(model)
    return [name for name, weight in weights.items() if id(weight) in in_blocks and len(weight.shape) == 2]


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
        self._model = model
        self._data = data
        self._validation = validation
        self._training = training
        steps_per_epoch = ceil_div(sum(data.records), training.batch_size)
        self.steps = options.steps or max(_MIN_DEFAULT_STEPS, steps_per_epoch)
        self.validate_every = options.validate_every or min(max(self.steps // 10, 100), 5000)
        self.schedule = options.schedule or self.schedule
        self.epochs = data.epochs(self.steps * training.batch_size)  # Over each dataset.

        mask_rates = [options.mask_rate or reader.settings.mask_rate for reader in data.readers]
        self._remask_rates = mask_rates if options.remask or options.mask_rate else None
        data_has_pairs = not all(reader.settings.no_next_sentence for reader in data.readers)
        has_pairs = data_has_pairs and model.config.predicts_next_sentence
        sampled_softmax = None
        if options.softmax == "sampled" and len(data.tokenizer.pieces) > 2 * CANDIDATES:
            sampled_softmax = SampledSoftmax(data.token_frequencies)
        penalty_weight = options.penalty_weight or 0.0
        self._loss = MaskedLmLoss(model, max(mask_rates), penalty_weight, has_pairs, sampled_softmax)
        self.flops_per_unit = self._loss.flops_per_token(data.length)

        # Without pairs the next-sentence head gets no gradient, so it is saved as it came, with no decay.
        self.weights = named_weights(model)
        frozen = [] if has_pairs else [n for n in self.weights if n.startswith(_NEXT_SENTENCE_WEIGHTS)]
        self._frozen_tensors = snapshot({name: self.weights.pop(name) for name in frozen})
        if options.optimizer == "muon":
            self.muon_weights = _block_matrices(model)

    def batches(self, start: int, first: int, count: int) -> Any:
        training = self._training
        return self._data.batches(training.batch_size, training.seed, self._remask_rates, start, first, count)

    def turns(self, batch: Batch) -> Tensor:
        return self._loss.turns(batch)

    def loss(self, batch: Batch, seed: Tensor, turn: Tensor) -> Sums:
        return self._loss(batch, seed, turn)

    def validate(self, is_last: bool) -> Scores:
        return self._validation.scores(is_last)

    def _best(self, history: Sequence[Scores]) -> Scores:
        return min(history, key=self._validation.overall_perplexity)

    def sets_aside(self, history: Sequence[Scores]) -> bool:
        return self._best(history) is history[-1]

    def conclude(self, history: Sequence[Scores], losses: Curve) -> Conclusion:
        validation = self._validation
        datasets = [
            DatasetHistory(reader.folder, reader.manifest, epochs, validation.perplexities(reader, history))
            for reader, epochs in zip(validation.readers, chain(self.epochs, repeat(0.0)), strict=False)
        ]
        assert self._training.learning_rate
        findings = findings_of(
            datasets, losses, self.steps, self._training.learning_rate, bool(self._remask_rates)
        )
        if not history:
            return Conclusion(findings)
        best = self._best(history)
        if validation.overall_perplexity(history[-1]) <= CLEARLY_WORSE * validation.overall_perplexity(best):
            return Conclusion(findings)
        # What a run gained on a dataset with no validation rows is unknown, so its last model stays.
        return Conclusion(findings, best, restores_better=validation.covers_training)

    def export(self, folder: str, tensors: Tensors, scores: Scores) -> None:
        model = self._model
        all_tensors = tensors | self._frozen_tensors
        write_model(folder, model.config, self._data.tokenizer, all_tensors, model.head_config())
