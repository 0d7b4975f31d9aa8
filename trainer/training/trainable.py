"""What the training loop needs from the thing that it trains: data, weights and a loss."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from trainer.models.weights import Tensors, Weights
from trainer.types import Batch, Scores, Sums, Tensor


class Task(ABC):
    title: str
    weights: Weights  # The ones that are trained, by their names in a checkpoint.
    steps: int
    validate_every: int
    unit = "tokens"  # What `Sums["units"]` counts, padding aside.
    flops_per_unit: float | None = None
    scores_at_start = False  # Whether the model is also validated before the first step.
    schedule = "linear"
    muon_weights: Sequence[str] = ()  # The matrices that Muon moves. AdamW moves the rest.
    best_by: str | None = None  # The score that picks the model to keep. With none, it is the last.
    curves: Sequence[str] = ()  # The scores worth a picture.
    rate_factors: Mapping[str, float] = {}  # For the weights with a learning rate of their own.
    active_rows: Mapping[str, np.ndarray] = {}  # For the tables of which only these rows are ever used.

    @abstractmethod
    def batches(self, start: int, first: int, count: int) -> Any:
        """A `tf.data.Dataset` of `count` rows from row `first` of each global batch after `start` steps."""

    def turns(self, batch: Batch) -> Tensor | int:
        """Compiled shapes are fixed. A batch whose labels overflow them takes several turns of `loss`."""
        return 1

    @abstractmethod
    def loss(self, batch: Batch, seed: Tensor, turn: Tensor) -> Sums:
        """Sums of the differentiable `loss`, of the `rows` that it is averaged over, and of `units`.

        A pure function of the batch and the weights, in `keras.ops`.
        """

    @abstractmethod
    def validate(self, is_last: bool) -> Scores:
        """Runs on every host, and gives each the same scores."""

    @abstractmethod
    def export(self, folder: str, tensors: Tensors) -> None:
        """Save the model with these values of `weights`. Training goes on meanwhile."""
