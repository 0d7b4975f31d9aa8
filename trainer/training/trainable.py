"""What the training loop needs from the thing that it trains: data, weights and a loss."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trainer.models.weights import Tensors, Weights
from trainer.training.model_card import Command
from trainer.types import Batch, Scores, Sums, Tensor

Curve = Sequence[tuple[int, float]]  # The step and the value of each point.


class Finding(NamedTuple):
    """Something that the user should know about a finished run."""

    sentence: str  # With what to do about it.
    label: str  # A few words, for curves.png.
    step: int | None = None  # Where on the curves it belongs, if anywhere.


@dataclass(frozen=True)
class Conclusion:
    """What a task that keeps its last model makes of a finished run."""

    findings: Sequence[Finding] = ()
    better: Scores | None = None  # The scores of the model that was set aside, if the last is clearly worse.
    restores_better: bool = False  # Whether that model then takes the place of the last.


class Task(ABC):
    """A model with its data and its loss, such as pre-training an encoder or fine-tuning a tagger."""

    title: str  # The heading of the model card.
    usage = ""  # Markdown for the model card.
    command: Command | None = None  # For the model card.
    weights: Weights  # The weights to train, by their names in a checkpoint.
    steps: int
    validate_every: int

    # Optimization.
    schedule = "linear"  # Or "trapezoid".
    muon_weights: Sequence[str] = ()  # The matrices that Muon updates. AdamW updates the rest.
    rate_factors: Mapping[str, float] = {}  # Multipliers of the learning rate, by weight.
    # For an embedding table of which only some rows are trained, those rows in ascending order.
    active_rows: Mapping[str, np.ndarray] = {}

    # Validation and reporting.
    scores_at_start = False  # Whether the model is also validated before the first step.
    best_by: str | None = None  # The score that selects the model to keep. With None, the last one is kept.
    curves: Sequence[str] = ()  # The validation scores to log and to plot.
    unit = "tokens"  # What the speed is measured in.
    flops_per_unit: float | None = None

    @abstractmethod
    def batches(self, start: int, first: int, count: int) -> Any:
        """Return a `tf.data.Dataset` of this host's share of each batch that follows `start` finished steps.

        The share is `count` rows of the global batch, beginning at row `first`.
        """

    def turns(self, batch: Batch) -> Tensor | int:
        """Return how many calls of `loss` a micro-batch takes.

        Compiled shapes are fixed, so a micro-batch with more labels than they hold takes several turns.
        """
        return 1

    @abstractmethod
    def loss(self, batch: Batch, seed: Tensor, turn: Tensor) -> Sums:
        """Return three sums over a micro-batch: `loss`, the `rows` to average it over, and the `units` read.

        Padding is not counted. This must be a pure function of its arguments and the weights, in `keras.ops`.
        """

    @abstractmethod
    def validate(self, is_last: bool) -> Scores:
        """Return the validation scores, or none without validation data. Every host must get the same."""

    def sets_aside(self, history: Sequence[Scores]) -> bool:
        """Return whether to set the model aside after the newest of these validations, as the best so far.

        This is for a task with no `best_by`, in case its last model turns out clearly worse.
        """
        return False

    def conclude(self, history: Sequence[Scores], losses: Curve) -> Conclusion:
        """Judge a finished run by the scores of each validation, and by its training losses."""
        return Conclusion()

    @abstractmethod
    def export(self, folder: str, tensors: Tensors, scores: Scores) -> None:
        """Save the model with these values of `weights`, whose latest validation gave `scores`.

        This runs on another thread while training goes on.
        """
