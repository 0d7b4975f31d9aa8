"""The masked-LM loss over the full vocabulary, a chunk of labels at a time, so that few logits are in memory.

The loss has a custom gradient. Each chunk's gradient is computed in closed form during the forward pass,
so that its logits need not be kept for the backward pass.
"""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from trainer.pretraining.label_slots import LabelSlots
from trainer.pretraining.model import as_logits
from trainer.types import Tensor

_FLOAT16_SCALE = 64.0  # Keeps the gradients of unlikely tokens from rounding to zero.


def _sum_over_chunks(compute: Callable[[Tensor], Any], zeros: Any, weights: Tensor, slots: LabelSlots) -> Any:
    """Return the sum of `compute(slot_indices)` over the chunks that hold a label, which come first."""
    if slots.chunks == 1:
        return compute(ops.arange(slots.chunk_size))
    used_slots = ops.sum(ops.cast(weights > 0, "int32"))

    def has_labels(start: Tensor, _: Any) -> Tensor:
        return start < used_slots

    def add_chunk(start: Tensor, total: Any) -> tuple[Tensor, Any]:
        result = compute(start + ops.arange(slots.chunk_size, dtype="int32"))
        return start + slots.chunk_size, keras.tree.map_structure(ops.add, total, result)

    _, total = ops.while_loop(has_labels, add_chunk, (ops.convert_to_tensor(0, "int32"), zeros))
    return total


def _scatter(values: Tensor, slot_indices: Tensor, slots: LabelSlots) -> Tensor:
    """Return a tensor with a row for every slot: a chunk's `values` at its slots, and zeros elsewhere."""
    return values if slots.chunks == 1 else ops.segment_sum(values, slot_indices, slots.size)


def _subtract_maximum(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Subtract each row's largest logit. Returns all the logits (N, V), and those of the labels (N,)."""
    shifted = logits - ops.max(logits, -1, keepdims=True)
    return shifted, ops.take_along_axis(shifted, labels[:, None], -1)[:, 0]


def _losses_and_gradient(logits: Tensor, labels: Tensor, penalty_weight: float) -> tuple[Tensor, Tensor]:
    """Return cross-entropy minus `penalty_weight` times entropy (N,), and its gradient in `logits` (N, V)."""
    shifted, label_logits = _subtract_maximum(logits, labels)
    exponentials = ops.exp(shifted)  # (N, V)
    normalizer = ops.sum(exponentials, -1, keepdims=True)  # (N, 1)
    losses = ops.log(normalizer[:, 0]) - label_logits
    gradient = exponentials / normalizer
    if penalty_weight:
        expected_logit = ops.sum(exponentials * shifted, -1, keepdims=True) / normalizer  # (N, 1)
        entropy = (ops.log(normalizer) - expected_logit)[:, 0]
        losses -= penalty_weight * entropy
        gradient *= 1 + penalty_weight * (shifted - expected_logit)
    one_hot = ops.cast(ops.equal(labels[:, None], ops.arange(logits.shape[1])), "float32")
    return losses, gradient - one_hot


def token_loss(
    features: Tensor,
    output_weights: tuple[Tensor, Tensor],
    labels: Tensor,
    weights: Tensor,
    penalty_weight: float,
    slots: LabelSlots,
) -> Tensor:
    """Return the weighted sum of the penalized losses of `features` (N, H) against `labels` (N,)."""
    loss_scale = _FLOAT16_SCALE if keras.backend.standardize_dtype(features.dtype) == "float16" else 1.0

    @ops.custom_gradient
    def loss(features: Tensor, embeddings: Tensor, bias: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        cast_embeddings = ops.cast(embeddings, features.dtype)

        def loss_and_gradients(slot_indices: Tensor) -> tuple[Tensor, ...]:
            chunk_features = ops.take(features, slot_indices, axis=0)  # (C, H)
            chunk_labels = ops.take(labels, slot_indices, axis=0)
            chunk_weights = ops.take(weights, slot_indices, axis=0)
            logits = as_logits(chunk_features, cast_embeddings, bias)  # (C, V)
            losses, d_logits = _losses_and_gradient(logits, chunk_labels, penalty_weight)
            d_logits *= loss_scale * chunk_weights[:, None]
            cast_d_logits = ops.cast(d_logits, features.dtype)
            d_features = ops.cast(ops.matmul(cast_d_logits, cast_embeddings), "float32")  # (C, H)
            d_embeddings = ops.cast(ops.matmul(ops.transpose(cast_d_logits), chunk_features), "float32")
            # On a CPU, this product is much faster than a sum over the rows.
            d_bias = ops.matmul(ops.ones((1, slots.chunk_size)), d_logits)[0]  # (V,)
            chunk_loss = ops.sum(losses * chunk_weights)
            return chunk_loss, _scatter(d_features, slot_indices, slots), d_embeddings, d_bias

        zeros = tuple(ops.zeros(tuple(shape)) for shape in ((), features.shape, embeddings.shape, bias.shape))
        total, d_features, d_embeddings, d_bias = _sum_over_chunks(loss_and_gradients, zeros, weights, slots)

        def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
            scale = upstream / loss_scale
            return ops.cast(d_features * scale, features.dtype), d_embeddings * scale, d_bias * scale

        return total, gradient

    return loss(features, *output_weights)


def token_scores(
    features: Tensor,
    output_weights: tuple[Tensor, Tensor],
    labels: Tensor,
    selected: Tensor,
    slots: LabelSlots,
) -> tuple[Tensor, Tensor]:
    """Return each slot's cross-entropy, and 1 where its top prediction is right.

    Both are (N,), and 0 where `selected` (N,) is 0.
    """

    def score_chunk(slot_indices: Tensor) -> tuple[Tensor, Tensor]:
        logits = as_logits(ops.take(features, slot_indices, axis=0), *output_weights)  # (C, V)
        shifted, label_logits = _subtract_maximum(logits, ops.take(labels, slot_indices))
        losses = ops.log(ops.sum(ops.exp(shifted), -1)) - label_logits
        is_correct = ops.cast(label_logits >= 0, "float32")
        return _scatter(losses, slot_indices, slots), _scatter(is_correct, slot_indices, slots)

    zeros = ops.zeros(slots.size)
    losses, is_correct = _sum_over_chunks(score_chunk, (zeros, zeros), selected, slots)
    return losses * selected, is_correct * selected
