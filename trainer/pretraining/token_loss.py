"""The masked-token loss, a chunk of positions at a time, so that few logits are ever held.

The loss is differentiable like any other. Behind a custom gradient, each chunk's share of that is worked out
in closed form while its logits are at hand, and then they are let go.
"""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops

from trainer.pretraining.model import as_logits
from trainer.pretraining.selection import Room
from trainer.types import Tensor

_FLOAT16_LIFT = 64.0  # Keeps the gradients of unlikely tokens from rounding to zero.


def _sum_over_chunks(of_chunk: Callable[[Tensor], Any], zeros: Any, weights: Tensor, room: Room) -> Any:
    """Add up `of_chunk(rows)` for the chunks that hold any weight, which are the first ones."""
    if room.chunks == 1:
        return of_chunk(ops.arange(room.chunk))
    filled = ops.sum(ops.cast(weights > 0, "int32"))

    def add(start: Tensor, total: Any) -> tuple[Tensor, Any]:
        found = of_chunk(start + ops.arange(room.chunk, dtype="int32"))
        return start + room.chunk, keras.tree.map_structure(ops.add, total, found)

    return ops.while_loop(lambda start, _: start < filled, add, (ops.convert_to_tensor(0, "int32"), zeros))[1]


def _spread(values: Tensor, rows: Tensor, room: Room) -> Tensor:
    """A chunk's values in their places among zeros."""
    return values if room.chunks == 1 else ops.segment_sum(values, rows, room.size)


def _shifted(logits: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
    """The logits (N, V) less each row's largest, and those of `ids`."""
    shifted = logits - ops.max(logits, -1, keepdims=True)
    return shifted, ops.take_along_axis(shifted, ids[:, None], -1)[:, 0]


def _penalized(logits: Tensor, ids: Tensor, penalty_weight: float) -> tuple[Tensor, Tensor]:
    """Cross-entropy less `penalty_weight` times the entropy (N,), and its gradient in the logits (N, V)."""
    shifted, own = _shifted(logits, ids)
    exponentials = ops.exp(shifted)
    total = ops.sum(exponentials, -1, keepdims=True)
    losses, gradient = ops.log(total[:, 0]) - own, exponentials / total
    if penalty_weight:
        expected = ops.sum(exponentials * shifted, -1, keepdims=True) / total
        losses -= penalty_weight * (ops.log(total) - expected)[:, 0]
        gradient *= 1 + penalty_weight * (shifted - expected)
    return losses, gradient - ops.cast(ops.equal(ids[:, None], ops.arange(logits.shape[1])), "float32")


def token_loss(
    values: Tensor,
    output: tuple[Tensor, Tensor],
    ids: Tensor,
    weights: Tensor,
    penalty_weight: float,
    room: Room,
) -> Tensor:
    """The weighted sum of the penalized losses of `values` (N, H) against `ids` (N,)."""
    lift = _FLOAT16_LIFT if keras.backend.standardize_dtype(values.dtype) == "float16" else 1.0

    @ops.custom_gradient
    def loss(values: Tensor, embeddings: Tensor, bias: Tensor) -> tuple[Tensor, Callable[..., Any]]:
        matrix = ops.cast(embeddings, values.dtype)

        def of_chunk(rows: Tensor) -> tuple[Tensor, ...]:
            some, their_ids, their_weights = (ops.take(each, rows, axis=0) for each in (values, ids, weights))
            losses, of_logits = _penalized(as_logits(some, matrix, bias), their_ids, penalty_weight)
            of_logits *= lift * their_weights[:, None]
            narrow = ops.cast(of_logits, values.dtype)
            return (
                ops.sum(losses * their_weights),
                _spread(ops.cast(ops.matmul(narrow, matrix), "float32"), rows, room),
                ops.cast(ops.matmul(ops.transpose(narrow), some), "float32"),
                ops.matmul(ops.ones((1, room.chunk)), of_logits)[0],  # On a CPU, far quicker than a sum.
            )

        zeros = tuple(ops.zeros(tuple(shape)) for shape in ((), values.shape, embeddings.shape, bias.shape))
        total, of_values, of_embeddings, of_bias = _sum_over_chunks(of_chunk, zeros, weights, room)

        def gradient(upstream: Tensor) -> tuple[Tensor, ...]:
            scale = upstream / lift
            return ops.cast(of_values * scale, values.dtype), of_embeddings * scale, of_bias * scale

        return total, gradient

    return loss(values, *output)


def token_scores(
    values: Tensor, output: tuple[Tensor, Tensor], ids: Tensor, selected: Tensor, room: Room
) -> tuple[Tensor, Tensor]:
    """Both (N,), and 0 where `selected` is: the cross-entropy, and 1 where the best guess is right."""

    def of_chunk(rows: Tensor) -> tuple[Tensor, Tensor]:
        logits = as_logits(ops.take(values, rows, axis=0), *output)
        shifted, own = _shifted(logits, ops.take(ids, rows))
        losses = ops.log(ops.sum(ops.exp(shifted), -1)) - own
        return _spread(losses, rows, room), _spread(ops.cast(own >= 0, "float32"), rows, room)

    losses, correct = _sum_over_chunks(of_chunk, (ops.zeros(room.size),) * 2, selected, room)
    return losses * selected, correct * selected
