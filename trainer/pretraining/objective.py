"""The masked-LM loss and the two perplexities, for Keras's `compile` and `fit`.

`y_true` is the dataset's `combined_label`: (B, L, 2), the original ids and 1 where selected.
"""

from typing import Any

import keras
from keras import ops
from keras.src.backend.common import get_keras_mask

from trainer.types import Tensor

EPSILON = 1e-6
_MIN_PROBABILITY = 1e-30


def _row_means(values: Tensor, selected: Tensor) -> Tensor:
    """Return the mean over each row's selected positions, (B,). It is 0 for a row with none."""
    row_sums = ops.sum(ops.where(selected > 0, values, 0.0), -1)
    return row_sums / (ops.sum(selected, -1) + EPSILON)


def _log_probabilities(y_pred: Tensor, from_logits: bool = False) -> Tensor:
    y_pred = ops.cast(y_pred, "float32")
    return ops.log_softmax(y_pred) if from_logits else ops.log(ops.maximum(y_pred, _MIN_PROBABILITY))


def _token_losses(y_true: Tensor, log_probs: Tensor) -> tuple[Tensor, Tensor]:
    """Return the cross-entropy of each position's original id, and the selection, both (B, L)."""
    labels = ops.cast(y_true[..., :1], "int32")  # (B, L, 1)
    losses = -ops.take_along_axis(log_probs, labels, -1)[..., 0]
    selected = ops.cast(y_true[..., 1], "float32")
    return losses, selected


@keras.saving.register_keras_serializable("maskmill")
def masked_perplexity(y_true: Tensor, y_pred: Tensor, from_logits: bool = False) -> Tensor:
    """Return the mean over rows of exp(the row's mean cross-entropy).

    `y_pred` (B, L, V) holds probabilities, or logits if `from_logits` is set.

        model.compile(loss=..., metrics=[masked_perplexity])
    """
    losses, selected = _token_losses(y_true, _log_probabilities(y_pred, from_logits))
    perplexity = ops.mean(ops.exp(_row_means(losses, selected)))
    # Keras weights a metric by the mask of `y_pred`, so it then needs a value for each position.
    if get_keras_mask(y_pred) is not None:
        return ops.broadcast_to(perplexity, ops.shape(y_pred)[:2])
    return perplexity


@keras.saving.register_keras_serializable("maskmill")
class PooledPerplexity(keras.metrics.Mean):
    """The perplexity that other tools report: exp(the mean cross-entropy of all selected positions).

    It takes probabilities, not logits.

        model.compile(loss=..., metrics=[PooledPerplexity()])
    """

    def __init__(self, name: str = "pooled_perplexity", dtype: str | None = None) -> None:
        super().__init__(name, dtype)

    def update_state(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor | None = None) -> None:
        losses, selected = _token_losses(y_true, _log_probabilities(y_pred))
        if sample_weight is not None:
            selected *= ops.reshape(ops.cast(sample_weight, "float32"), (ops.shape(selected)[0], -1))
        super().update_state(losses, selected)

    def result(self) -> Tensor:
        return ops.exp(super().result())


@keras.saving.register_keras_serializable("maskmill")
class MaskedPenalizedSparseCategoricalCrossentropy(keras.losses.Loss):
    """Cross-entropy minus `penalty_weight` times the prediction's entropy, which discourages overconfidence.

    Both are averaged over each row's selected positions, and then over the rows.

        model.compile(loss=MaskedPenalizedSparseCategoricalCrossentropy(0.1))
    """

    def __init__(self, penalty_weight: float, from_logits: bool = False, **kwargs: Any) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.penalty_weight = float(penalty_weight)
        self.from_logits = from_logits

    def __call__(self, y_true: Tensor, y_pred: Tensor, sample_weight: Tensor | None = None) -> Tensor:
        # The loss has one value a row, so a Keras mask over positions, which `y_true` already covers,
        # would not fit it. A new tensor leaves that mask behind.
        return super().__call__(y_true, ops.multiply(y_pred, 1), sample_weight)

    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        log_probs = _log_probabilities(y_pred, self.from_logits)
        losses, selected = _token_losses(y_true, log_probs)
        entropy = -ops.sum(ops.exp(log_probs) * ops.maximum(log_probs, -1e30), -1)
        return _row_means(losses - self.penalty_weight * entropy, selected)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"penalty_weight": self.penalty_weight, "from_logits": self.from_logits}
