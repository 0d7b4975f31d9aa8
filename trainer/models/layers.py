"""The layers that encoders and heads are built from.

Weights are float32 Keras variables, shaped as PyTorch has them. A layer computes in the type of its
input, so no model depends on Keras's global dtype policy.
"""

from collections.abc import Iterator

import keras
from keras import ops

from trainer.types import Tensor


def variable(initializer: str, *shape: int) -> keras.Variable:
    return keras.Variable(initializer, shape, "float32", autocast=False)


def parts_of(owner: object, path: str = "") -> Iterator[tuple[str, object]]:
    """Yields every layer and variable under an object with its path, as in `blocks.0.query.bias`.

    Attributes that start with an underscore are skipped, and so are neither trained nor saved.
    """
    children = enumerate(owner) if isinstance(owner, list) else vars(owner).items()
    for name, child in children:
        if isinstance(child, keras.Variable | Layer | keras.Layer | list) and not f"{name}".startswith("_"):
            yield f"{path}{name}", child
            if not isinstance(child, keras.Variable):
                yield from parts_of(child, f"{path}{name}.")


def activate(values: Tensor, name: str) -> Tensor:
    if name == "gelu":  # `ops.gelu` goes through erfc, which is slower.
        return 0.5 * values * (1 + ops.erf(values * 0.5**0.5))
    others = {"relu": ops.relu, "silu": ops.silu, "tanh": ops.tanh}
    return others.get(name, ops.gelu)(values)  # Keras's GELU is the tanh approximation.


class Layer:
    """Holds variables and other layers as attributes."""


class Matrix(Layer):
    """Starts as zeros. If no checkpoint has it, it is drawn with the standard `deviation`."""

    def __init__(self, rows: int, columns: int, deviation: float) -> None:
        self.weight = variable("zeros", rows, columns)
        self.deviation = deviation


class EmbeddingTable(Matrix):
    def __call__(self, ids: Tensor) -> Tensor:
        return ops.take(self.weight, ids, axis=0)


class Linear(Matrix):
    """(N, inputs) to (N, outputs)."""

    def __init__(self, inputs: int, outputs: int, deviation: float, has_bias: bool = True) -> None:
        super().__init__(outputs, inputs, deviation)
        self.bias = variable("zeros", outputs) if has_bias else None

    def __call__(self, values: Tensor) -> Tensor:
        values = ops.matmul(values, ops.transpose(ops.cast(self.weight, values.dtype)))
        return values if self.bias is None else values + ops.cast(self.bias, values.dtype)


class Norm(Layer):
    """Layer normalization, in float32 whatever the precision."""

    def __init__(self, width: int, epsilon: float, has_bias: bool = True) -> None:
        self.epsilon = epsilon
        self.weight = variable("ones", width)
        self.bias = variable("zeros", width) if has_bias else None

    def __call__(self, values: Tensor) -> Tensor:
        exact = ops.cast(values, "float32")
        centred = exact - ops.mean(exact, -1, keepdims=True)
        scale = ops.rsqrt(ops.mean(ops.square(centred), -1, keepdims=True) + self.epsilon)
        scaled = centred * scale * self.weight.value
        return ops.cast(scaled if self.bias is None else scaled + self.bias.value, values.dtype)


class Transform(Layer):
    """The dense layer, activation and norm with which a masked-LM head begins."""

    def __init__(self, dense: Linear, activation: str, norm: Norm) -> None:
        self.dense = dense
        self.activation = activation
        self.norm = norm

    def __call__(self, values: Tensor) -> Tensor:
        return self.norm(activate(self.dense(values), self.activation))
