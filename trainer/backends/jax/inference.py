"""Running a model on arrays of any size. JAX compiles for each shape, so sizes are rounded up to a few."""

from collections.abc import Callable

import jax
import keras
import numpy as np

from trainer.backends.contract import PositionFunction
from trainer.models.weights import Weights
from trainer.types import Tensor


def _rounded(size: int, least: int) -> int:
    return max(least, 1 << (size - 1).bit_length())


def position_function(
    function: Callable[[Tensor, Tensor], Tensor], weights: Weights, pad_id: int
) -> PositionFunction:
    @jax.jit
    def everywhere(values: list[Tensor], ids: Tensor) -> Tensor:
        with keras.StatelessScope(list(zip(weights.values(), values, strict=True))):
            return function(ids, jax.numpy.arange(ids.size)).reshape(*ids.shape, -1)

    def run(ids: np.ndarray, at: np.ndarray) -> np.ndarray:
        rows, length = ids.shape
        padded = np.full((_rounded(rows, 1), _rounded(length, 32)), pad_id, np.int32)
        padded[:rows, :length] = ids
        return np.asarray(everywhere([weight.value for weight in weights.values()], padded))[
            np.divmod(at, length)
        ]

    return run
