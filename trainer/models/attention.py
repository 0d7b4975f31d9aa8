"""Attention for every family: padding, packed documents, local windows and rotary positions."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from keras import ops

from trainer.models.dropout import Seed, dropout
from trainer.types import Tensor

FAR_BELOW = -1e9
_QUERIES_AT_ONCE = 512  # Longer rows are worked through in bands, so a local window costs linear time.

Kernel = Callable[[Tensor, Tensor, Tensor, "Layout", int | None, float, Seed], Tensor]
"""Has the arguments of `plain_attention`. A backend may offer a fused one."""


@dataclass(frozen=True)
class Layout:
    """Where the texts lie in a batch."""

    documents: Tensor  # (B, L): the number of each token's text within its row, and 0 on padding
    is_packed: bool  # Whether a row may hold several.
    kernel: Kernel

    @property
    def length(self) -> Tensor:
        return ops.shape(self.documents)[1]

    @property
    def positions(self) -> Tensor:
        """(B, L) or (1, L): each token's place in its own text."""
        places = ops.arange(self.length, dtype="int32")
        if not self.is_packed:
            return places[None]
        together = ops.equal(self.documents[:, :, None], self.documents[:, None, :])
        return ops.sum(ops.cast(together & (places[None, :] < places[:, None]), "int32"), -1)

    def visible(self, window: int | None, queries: slice = slice(None), keys: slice = slice(None)) -> Tensor:
        """Which keys each query sees, as booleans that broadcast to (B, heads, queries, keys)."""
        of_queries, of_keys = self.documents[:, None, queries, None], self.documents[:, None, None, keys]
        visible = ops.equal(of_queries, of_keys) if self.is_packed else of_keys > 0
        if window is None:
            return visible
        places = ops.arange(self.length, dtype="int32")
        return visible & (ops.abs(places[queries, None] - places[None, keys]) <= window)


def plain_attention(
    query: Tensor, key: Tensor, value: Tensor, layout: Layout, window: int | None, rate: float, seed: Seed
) -> Tensor:
    """From three (B, L, heads, size) to one. `window` is how far a token sees each way."""
    length, scale = query.shape[1], query.shape[-1] ** -0.5
    query, key, value = (ops.transpose(part, (0, 2, 1, 3)) for part in (query * scale, key, value))

    def band(queries: slice, keys: slice) -> Tensor:
        scores = ops.matmul(query[:, :, queries], ops.transpose(key[:, :, keys], (0, 1, 3, 2)))
        scores = ops.cast(scores, "float32") + ops.where(layout.visible(window, queries, keys), 0, FAR_BELOW)
        weights = dropout(ops.cast(ops.softmax(scores), value.dtype), rate, seed)
        return ops.transpose(ops.matmul(weights, value[:, :, keys]), (0, 2, 1, 3))

    if window is None or length is None:
        return band(slice(None), slice(None))
    starts, size = range(0, length, _QUERIES_AT_ONCE), _QUERIES_AT_ONCE
    bands = [band(slice(at, at + size), slice(max(0, at - window), at + size + window)) for at in starts]
    return ops.concatenate(bands, 1)


def rotary_speeds(head_size: int, theta: float) -> np.ndarray:
    half = head_size // 2
    return (theta ** -(np.arange(half) / half)).astype(np.float32)


def _rotate(values: Tensor, positions: Tensor, theta: float) -> Tensor:
    """Turn each head's first half against its second, by angles that grow with the position."""
    angles = ops.cast(positions, "float32")[:, :, None, None] * rotary_speeds(values.shape[-1], theta)
    cos, sin = ops.cos(angles), ops.sin(angles)
    first, second = ops.split(ops.cast(values, "float32"), 2, -1)
    turned = ops.concatenate([first * cos - second * sin, second * cos + first * sin], -1)
    return ops.cast(turned, values.dtype)


@dataclass(frozen=True)
class Attention:
    heads: int
    dropout_rate: float
    window: int | None = None
    rotary_theta: float | None = None

    def __call__(self, query: Tensor, key: Tensor, value: Tensor, layout: Layout, seed: Seed) -> Tensor:
        """From three (B * L, H) to one."""
        width = query.shape[-1]
        shape = (-1, layout.length, self.heads, width // self.heads)
        query, key, value = (ops.reshape(part, shape) for part in (query, key, value))
        if self.rotary_theta:
            query, key = (_rotate(part, layout.positions, self.rotary_theta) for part in (query, key))
        context = layout.kernel(query, key, value, layout, self.window, self.dropout_rate, seed)
        return ops.reshape(context, (-1, width))
