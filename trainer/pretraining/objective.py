"""The masked-token loss and the two perplexities, for Keras's `compile` and `fit`.

`y_true` is the dataset's `combined_label`: (B, L, 2), the original ids and 1 where selected.
"""

from typing import Any

import keras
from keras import ops

from trainer.types import Tensor

EPSILON = 1e-6
_LEAST_PROBABILITY = 1e-30


def _row_means(values: Tensor, selected: Tensor) -> Tensor:
    """(B,): the mean over each row's selected positions, or 0 for a row with none."""
    return ops.sum(ops.where(selected > 0, values, 0.0), -1) / (ops.sum(selected, -1) + EPSILON)


def _log_probabilities(y_pred: Tensor, from_logits: bool = False) -> Tensor:
    y_pred = ops.cast(y_pred, "float32")
    return ops.log_softmax(y_pred) if from_logits else ops.log(ops.maximum(y_pred, _LEAST_PROBABILITY))


def _token_losses(y_true: Tensor, log_p: Tensor) -> tuple[Tensor, Tensor]:
    """-log p of the original id, and the selection, both (B, L)."""
    ids = ops.cast(y_true[..., :1], "int32")
    return -ops.take_along_axis(log_p, ids, -1)[..., 0], ops.cast(y_true[..., 1], "float32")


@keras.saving.register_keras_serializable("maskmill")
def masked_perplexity(y_true: Tensor, y_pred: Tensor, from_logits: bool = False) -> Tensor:
    """The mean over rows of exp(the row's mean cross-entropy), from probabilities or logits (B, L, V).

    model.compile(loss=..., metrics=[masked_perplexity])
    """
    perplexity = ops.mean(
        ops.exp(_row_means(*_token_losses(y_true, _log_probabilities(y_pred, from_logits))))
    )
    if getattr(y_pred, "_keras_mask", None) is not None:  # Keras then averages over positions.
        return ops.broadcast_to(perplexity, ops.shape(y_pred)[:2])
    return perplexity


@keras.saving.register_keras_serializable("maskmill")
class PooledPerplexity(keras.metrics.Mean):
    """exp(the mean cross-entropy of all selected positions), from probabilities: what other tools report.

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
    """Cross-entropy less `penalty_weight` times the prediction's entropy, which discourages overconfidence.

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
        log_p = _log_probabilities(y_pred, self.from_logits)
        losses, selected = _token_losses(y_true, log_p)
        entropy = -ops.sum(ops.exp(log_p) * ops.maximum(log_p, -1e30), -1)
        return _row_means(losses - self.penalty_weight * entropy, selected)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"penalty_weight": self.penalty_weight, "from_logits": self.from_logits}
