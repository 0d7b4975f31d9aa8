"""Running a model without XLA, so that the first answer needs no compiling and no shape is padded."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
import tensorflow as tf

from maskmill.tagging.convolution_scorer import RowFunction
from trainer.backends.contract import InferenceFunction, ModelFunction, RowModel
from trainer.models.weights import Weights


def inference_function(function: ModelFunction, weights: Weights, pad_id: int) -> InferenceFunction:
    """Trace `function` once for each set of input names, for any batch size and length."""

    @cache
    def traced(names: tuple[str, ...]) -> Callable[..., Any]:
        input_specs = {name: tf.TensorSpec([None, None], tf.int32) for name in names}
        signature = [input_specs, tf.TensorSpec([None], tf.int32)]
        return tf.function(lambda inputs, positions: function(inputs, positions), signature, autograph=False)

    def run(inputs: Mapping[str, np.ndarray], token_positions: np.ndarray) -> np.ndarray:
        as_int32 = {name: np.asarray(values, np.int32) for name, values in inputs.items()}
        return traced(tuple(sorted(inputs)))(as_int32, np.asarray(token_positions, np.int32)).numpy()

    return run


def row_function(function: RowModel, weights: Weights) -> RowFunction:
    """Trace `function` once, for any number of rows."""

    @cache
    def traced(*specs: tuple[str, tf.TensorSpec]) -> Callable[..., Any]:
        # A concrete function, as TensorFlow warns of retracing when a few others have been called.
        return tf.function(
            lambda inputs: function(inputs), [dict(specs)], autograph=False
        ).get_concrete_function()

    def run(inputs: Mapping[str, np.ndarray]) -> np.ndarray:
        specs = [(name, tf.TensorSpec([None, *rows.shape[1:]], rows.dtype)) for name, rows in inputs.items()]
        return traced(*specs)({name: tf.constant(rows) for name, rows in inputs.items()}).numpy()

    return run


@contextmanager
def exact_arithmetic() -> Iterator[None]:
    was_enabled = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(was_enabled)
