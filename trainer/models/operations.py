"""The operations that a block is written in, so that one description serves both Keras and ONNX.

`KerasOperations` computes them. `trainer.graphs.operations` adds them to a graph.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Protocol

import numpy as np
from keras import ops

from trainer.models.attention import Attention, Layout, PositionScores
from trainer.models.dropout import Seed, dropout
from trainer.models.layers import Layer, Linear, Norm, activate
from trainer.types import Tensor


class Operations(Protocol):
    """Hidden states have their width last. Their other axes are each implementation's own business."""

    def linear(self, values: Tensor, layer: Linear) -> Tensor: ...

    def norm(self, values: Tensor, layer: Norm | None) -> Tensor: ...

    def activate(self, values: Tensor, name: str) -> Tensor: ...

    def dropout(self, values: Tensor, rate: float, seed: Seed) -> Tensor: ...

    def add(self, left: Tensor, right: Tensor) -> Tensor: ...

    def multiply(self, left: Tensor, right: Tensor) -> Tensor: ...

    def constant(self, weights: Tensor, like: Tensor) -> Tensor:
        """Returns a Keras tensor that doesn't depend on the input, ready to be added to `like`."""

    def matmul(self, values: Tensor, weights: Tensor) -> Tensor:
        """`weights` is a Keras tensor that doesn't depend on the input."""

    def halves(self, values: Tensor) -> Sequence[Tensor]: ...

    def concatenate(self, left: Tensor, right: Tensor) -> Tensor: ...

    def swap_last_axes(self, scores: Tensor) -> Tensor: ...

    def take_by_distance(self, scores: Tensor, columns: np.ndarray) -> Tensor:
        """From (B, heads, L, N) to (B, heads, L, L), taking at (i, j) the column for the distance i - j.

        `columns` has the distance 0 in its middle. Its two ends stand for all longer distances.
        """

    def neighbours(self, values: Tensor, offset: int) -> Tensor:
        """Returns for each token the values of the token `offset` further on in its text, or zeros."""

    def attend(
        self,
        hidden: Tensor,
        projections: Sequence[Linear],
        attention: Attention,
        seed: Seed,
        position_scores: PositionScores | None = None,
    ) -> Tensor:
        """Self-attention. `projections` give the queries, keys and values: one layer each, or one for all."""


class Block(Layer, ABC):
    """One layer of an encoder, in two steps, because the second may be needed for only a few tokens."""

    @abstractmethod
    def attend(self, operations: Operations, hidden: Tensor, seed: Seed) -> Tensor:
        """Returns what each token gathers from the others."""

    @abstractmethod
    def update(self, operations: Operations, hidden: Tensor, context: Tensor, seed: Seed) -> Tensor:
        """Returns the block's output for some tokens, given its input and `attend`'s result for them."""


class KerasOperations:
    """On hidden states (B * L, H), in whatever precision they have."""

    activate = staticmethod(activate)
    dropout = staticmethod(dropout)
    add = staticmethod(ops.add)
    multiply = staticmethod(ops.multiply)

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    def linear(self, values: Tensor, layer: Linear) -> Tensor:
        return layer(values)

    def norm(self, values: Tensor, layer: Norm | None) -> Tensor:
        return layer(values) if layer else values

    def constant(self, weights: Tensor, like: Tensor) -> Tensor:
        return ops.cast(weights, like.dtype)

    def matmul(self, values: Tensor, weights: Tensor) -> Tensor:
        return ops.matmul(values, self.constant(weights, like=values))

    def halves(self, values: Tensor) -> Sequence[Tensor]:
        return ops.split(values, 2, -1)

    def concatenate(self, left: Tensor, right: Tensor) -> Tensor:
        return ops.concatenate([left, right], -1)

    def swap_last_axes(self, scores: Tensor) -> Tensor:
        return ops.transpose(scores, (0, 1, 3, 2))

    def take_by_distance(self, scores: Tensor, columns: np.ndarray) -> Tensor:
        reach = len(columns) // 2
        positions = ops.arange(self._layout.length, dtype="int32")
        distances = ops.clip(positions[:, None] - positions[None, :], -reach, reach)  # (L, L)
        indices = positions[:, None] * scores.shape[-1] + ops.take(columns, distances + reach)
        flat_scores = ops.reshape(scores, (ops.shape(scores)[0], scores.shape[1], -1))
        return ops.take(flat_scores, indices, axis=2)

    def neighbours(self, values: Tensor, offset: int) -> Tensor:
        layout = self._layout
        positions = ops.arange(layout.length, dtype="int32") + offset
        is_in_row = (positions >= 0) & (positions < layout.length)
        is_same_text = ops.equal(layout.sequence_ids, ops.roll(layout.sequence_ids, -offset, 1)) & is_in_row
        return ops.roll(values, -offset, 0) * ops.cast(ops.reshape(is_same_text, (-1, 1)), values.dtype)

    def attend(
        self,
        hidden: Tensor,
        projections: Sequence[Linear],
        attention: Attention,
        seed: Seed,
        position_scores: PositionScores | None = None,
    ) -> Tensor:
        projected = [layer(hidden) for layer in projections]
        query, key, value = projected if len(projected) == 3 else ops.split(projected[0], 3, -1)
        return attention(query, key, value, self._layout, seed, position_scores)
