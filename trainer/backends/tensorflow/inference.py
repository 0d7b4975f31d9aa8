"""Running a model without XLA, so that the first answer needs no compiling and no shape is padded."""

from collections.abc import Callable

import tensorflow as tf

from trainer.backends.contract import PositionFunction
from trainer.models.weights import Weights
from trainer.types import Tensor


def position_function(
    function: Callable[[Tensor, Tensor], Tensor], weights: Weights, pad_id: int
) -> PositionFunction:
    signature = [tf.TensorSpec([None, None], tf.int32), tf.TensorSpec([None], tf.int32)]
    graph = tf.function(lambda ids, at: function(ids, at), signature, autograph=False)
    return lambda ids, at: graph(ids, at).numpy()
