"""Attention for every family: padding, packed documents, local attention and rotary positions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from keras import ops

from trainer.models.dropout import Seed, dropout
from trainer.types import Tensor

FAR_BELOW = -1e9
_QUERIES_AT_ONCE = 512  # Longer rows are worked through in bands, so local attention costs linear time.

Kernel = Callable[[Tensor, Tensor, Tensor, "Layout", int | None, float, Seed], Tensor]
"""Has the arguments of `plain_attention`. A backend may offer a fused one."""

PositionScores = Callable[[Tensor, Tensor], Tensor]
"""Takes queries and keys (B, heads, L, size). Returns a term (B, heads, L, L) to add to their product."""


@dataclass(frozen=True)
class Layout:
    """Where the texts lie in a batch."""

    sequence_ids: Tensor  # (B, L): the number of each token's text within its row, and 0 on padding
    is_packed: bool  # Whether a row may hold several.
    kernel: Kernel

    @property
    def length(self) -> Tensor:
        return ops.shape(self.sequence_ids)[1]

    @property
    def positions(self) -> Tensor:
        """(B, L) or (1, L): each token's position in its own text."""
        columns = ops.arange(self.length, dtype="int32")
        if not self.is_packed:
            return columns[None]
        is_same_text = ops.equal(self.sequence_ids[:, :, None], self.sequence_ids[:, None, :])
        is_earlier = columns[None, :] < columns[:, None]
        return ops.sum(ops.cast(is_same_text & is_earlier, "int32"), -1)

    def visible(self, radius: int | None, queries: slice = slice(None), keys: slice = slice(None)) -> Tensor:
        """Returns which keys each query sees, as booleans that broadcast to (B, heads, queries, keys)."""
        query_ids = self.sequence_ids[:, None, queries, None]
        key_ids = self.sequence_ids[:, None, None, keys]
        visible = ops.equal(query_ids, key_ids) if self.is_packed else key_ids > 0
        if radius is None:
            return visible
        columns = ops.arange(self.length, dtype="int32")
        return visible & (ops.abs(columns[queries, None] - columns[None, keys]) <= radius)


def plain_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    layout: Layout,
    radius: int | None,
    rate: float,
    seed: Seed,
    position_scores: PositionScores | None = None,
) -> Tensor:
    """Attention without a fused kernel, on (B, L, heads, size). `radius` is how far a token sees each way."""
    length = query.shape[1]
    query *= query.shape[-1] ** -0.5
    query, key, value = (ops.transpose(each, (0, 2, 1, 3)) for each in (query, key, value))

    def attend(queries: slice, keys: slice) -> Tensor:
        scores = ops.matmul(query[:, :, queries], ops.transpose(key[:, :, keys], (0, 1, 3, 2)))
        if position_scores:
            scores += position_scores(query, key)
        scores = ops.cast(scores, "float32") + ops.where(layout.visible(radius, queries, keys), 0, FAR_BELOW)
        weights = dropout(ops.cast(ops.softmax(scores), value.dtype), rate, seed)
        return ops.transpose(ops.matmul(weights, value[:, :, keys]), (0, 2, 1, 3))

    if radius is None or length is None:
        return attend(slice(None), slice(None))
    bands = []
    for start in range(0, length, _QUERIES_AT_ONCE):
        end = start + _QUERIES_AT_ONCE
        bands.append(attend(slice(start, end), slice(max(0, start - radius), end + radius)))
    return ops.concatenate(bands, 1)


def rotary_speeds(head_size: int, theta: float) -> np.ndarray:
    half = head_size // 2
    return (theta ** -(np.arange(half) / half)).astype(np.float32)


def _rotate(values: Tensor, positions: Tensor, theta: float) -> Tensor:
    """Turn each head's first half against its second, by angles that grow with the position."""
    angles = ops.cast(positions, "float32")[:, :, None, None] * rotary_speeds(values.shape[-1], theta)
    cos = ops.cos(angles)
    sin = ops.sin(angles)
    first, second = ops.split(ops.cast(values, "float32"), 2, -1)
    turned = ops.concatenate([first * cos - second * sin, second * cos + first * sin], -1)
    return ops.cast(turned, values.dtype)


@dataclass(frozen=True)
class Attention:
    heads: int
    dropout_rate: float
    radius: int | None = None
    rotary_theta: float | None = None
    query_scale: float = 1  # Besides the usual one over the square root of a head's size.

    def __call__(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        layout: Layout,
        seed: Seed,
        position_scores: PositionScores | None = None,
    ) -> Tensor:
        """Returns the context (B * L, H), given queries, keys and values of that shape."""
        width = query.shape[-1]
        shape = (-1, layout.length, self.heads, width // self.heads)
        query, key, value = (ops.reshape(each, shape) for each in (query, key, value))
        if self.query_scale != 1:
            query *= self.query_scale
        if self.rotary_theta:
            query, key = (_rotate(each, layout.positions, self.rotary_theta) for each in (query, key))
        # No fused kernel takes a term that depends on the queries and keys.
        kernel = (
            partial(plain_attention, position_scores=position_scores) if position_scores else layout.kernel
        )
        context = kernel(query, key, value, layout, self.radius, self.dropout_rate, seed)
        return ops.reshape(context, (-1, width))
