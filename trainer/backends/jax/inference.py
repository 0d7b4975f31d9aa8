"""Running a model on arrays of any size. JAX compiles for each shape, so sizes are rounded up to a few."""

from collections.abc import Mapping
from contextlib import AbstractContextManager

import jax
import keras
import numpy as np

from maskmill.tagging.convolution_scorer import RowFunction
from trainer.backends.contract import InferenceFunction, ModelFunction, RowModel
from trainer.models.weights import Weights
from trainer.types import Tensor

_SHORTEST_ROW = 32
_FEWEST_ROWS = 256


def _next_power_of_two(size: int) -> int:
    return 1 << max(0, size - 1).bit_length()


def inference_function(function: ModelFunction, weights: Weights, pad_id: int) -> InferenceFunction:
    """Compile `function` for every token of a padded batch, and pick the wanted tokens on the host."""

    @jax.jit
    def on_all_tokens(values: list[Tensor], inputs: dict[str, Tensor]) -> Tensor:
        rows, length = inputs["input_ids"].shape
        with keras.StatelessScope(list(zip(weights.values(), values, strict=True))):
            outputs = function(inputs, jax.numpy.arange(rows * length))  # (B * L, K)
        return outputs.reshape(rows, length, -1)

    def run(inputs: Mapping[str, np.ndarray], token_positions: np.ndarray) -> np.ndarray:
        rows, length = inputs["input_ids"].shape
        padded_shape = (_next_power_of_two(rows), max(_SHORTEST_ROW, _next_power_of_two(length)))
        padded = {}
        for name, array in inputs.items():
            padded[name] = np.full(padded_shape, pad_id if name == "input_ids" else 0, np.int32)
            padded[name][:rows, :length] = array
        outputs = np.asarray(on_all_tokens([weight.value for weight in weights.values()], padded))
        return outputs[np.divmod(token_positions, length)]

    return run


def row_function(function: RowModel, weights: Weights) -> RowFunction:
    """Compile `function` for a few numbers of rows, and fill up the inputs with zeros."""

    @jax.jit
    def on_all_rows(values: list[Tensor], inputs: dict[str, Tensor]) -> Tensor:
        with keras.StatelessScope(list(zip(weights.values(), values, strict=True))):
            return function(inputs)

    def run(inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        (count,) = set(map(len, inputs.values()))
        extra = max(_FEWEST_ROWS, _next_power_of_two(count)) - count
        padded = {
            name: np.pad(rows, [(0, extra)] + [(0, 0)] * (rows.ndim - 1)) for name, rows in inputs.items()
        }
        return np.asarray(on_all_rows([weight.value for weight in weights.values()], padded))[:count]

    return run


def exact_arithmetic() -> AbstractContextManager[None]:
    return jax.default_matmul_precision("highest")
