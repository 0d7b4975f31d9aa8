"""Dropout that follows from a seed, and holds no state that a checkpoint could miss.

Each element's draw is a hash of the seed and its position. XLA fuses that into the surrounding
arithmetic, where a random generator would first fill a tensor of its own.
"""

from typing import NamedTuple

import numpy as np
from keras import ops

from trainer.types import Tensor

_GOLDEN = 0x9E3779B9


class RowSeeds(NamedTuple):
    """For (N, H) values whose rows come from several groups, each with a seed of its own."""

    seeds: Tensor  # (N, 1)
    rows: Tensor  # (N, 1): the place of each row in its group


Seed = Tensor | RowSeeds | None
"""A uint32. With None, as outside training, nothing is dropped."""


def as_seed(value: int) -> Tensor:
    return ops.convert_to_tensor(np.uint32(value))


def _hash(words: Tensor) -> Tensor:
    """MurmurHash3's 32-bit finalizer."""
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        words = ops.bitwise_xor(words, ops.right_shift(words, as_seed(shift))) * as_seed(factor)
    return ops.bitwise_xor(words, ops.right_shift(words, as_seed(16)))


def fold(seed: Seed, number: Tensor) -> Seed:
    """An unrelated seed for each number."""
    if isinstance(seed, RowSeeds):
        return RowSeeds(fold(seed.seeds, number), seed.rows)
    return None if seed is None else _hash(_hash(seed + as_seed(_GOLDEN)) + ops.cast(number, "uint32"))


def dropout(values: Tensor, rate: float, seed: Seed) -> Tensor:
    if seed is None or not rate:
        return values
    if isinstance(seed, RowSeeds):
        width = values.shape[-1]
        seed, positions = seed.seeds, seed.rows * width + ops.arange(width)
    else:
        positions = ops.reshape(ops.arange(ops.size(values)), ops.shape(values))
    kept = _hash(ops.cast(positions, "uint32") * as_seed(_GOLDEN) + seed) >= as_seed(int(rate * 2**32))
    return values * (ops.cast(kept, values.dtype) * (1 / (1 - rate)))
