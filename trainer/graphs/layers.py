"""The layers of `trainer.models.layers` in ONNX, in float32 or with 8-bit weights. Values are (B, L, H)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from trainer.graphs.graph import FLOAT, Graph, Value
from trainer.models.layers import EmbeddingTable, Linear, Norm, Transform

# Processors without VNNI add two products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT = 64
_LARGEST_VALUE = 127
_ZERO_POINT = np.uint8(128)
_TINY = 1e-20


class FixedScale(NamedTuple):
    """An 8-bit value stands for `(value - zero_point) * step`."""

    step: np.float32
    zero_point: np.uint8


def _quantized(matrix: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Returns a matrix as int8, and the scale of each of its rows."""
    scales = np.abs(matrix).max(1) / largest + _TINY
    return np.rint(matrix / scales[:, None]).astype(np.int8), scales


class FloatLayers:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph

    def table(self, layer: EmbeddingTable, ids: Value) -> Value:
        return self.graph.Gather(layer.weight.numpy(), ids)

    def product(self, values: Value, weight: np.ndarray) -> Value:
        return self.graph.MatMul(values, weight.T)

    def linear(self, values: Value, *layers: Linear) -> Value:
        """Several layers give their outputs side by side."""
        values = self.product(values, np.concatenate([layer.weight.numpy() for layer in layers]))
        biases = [layer.bias.numpy() for layer in layers if layer.bias is not None]
        return self.graph.Add(values, np.concatenate(biases)) if biases else values

    def norm(self, values: Value, layer: Norm | None) -> Value:
        if layer is None:
            return values
        weights = [weight.numpy() for weight in (layer.weight, layer.bias) if weight is not None]
        return self.graph.LayerNormalization(values, *weights, epsilon=layer.epsilon)

    def activate(self, values: Value, name: str) -> Value:
        if name == "silu":
            return self.graph.Mul(values, self.graph.Sigmoid(values))
        if name == "relu":
            return self.graph.Relu(values)
        if name == "tanh":
            return self.graph.Tanh(values)
        return self.graph.Gelu(values, approximate="none" if name == "gelu" else "tanh")

    def transform(self, values: Value, layer: Transform) -> Value:
        return self.norm(self.activate(self.linear(values, layer.dense), layer.activation), layer.norm)


class Int8Layers(FloatLayers):
    """No scale depends on a whole batch, so a text's tags don't depend on the others in its batch."""

    def __init__(self, graph: Graph, scales: Iterable[FixedScale | None] = ()) -> None:
        """`scales` are for the input of each product in turn. One without is scaled token by token."""
        super().__init__(graph)
        self._scales = iter(scales)

    def table(self, layer: EmbeddingTable, ids: Value) -> Value:
        graph = self.graph
        integers, scales = _quantized(layer.weight.numpy(), _LARGEST_VALUE)
        return graph.Mul(
            graph.Cast(graph.Gather(integers, ids), to=FLOAT), graph.Gather(scales[:, None], ids)
        )

    def product(self, values: Value, weight: np.ndarray) -> Value:
        if scale := next(self._scales, None):
            return self._product_at_fixed_scale(values, weight, scale)
        return self._product_by_token(values, weight)

    def _product_at_fixed_scale(self, values: Value, weight: np.ndarray, scale: FixedScale) -> Value:
        """ONNX Runtime fuses all but the quantizing into one integer product."""
        graph = self.graph
        integers, weight_scales = _quantized(weight, _LARGEST_WEIGHT)
        rounded_values = graph.DequantizeLinear(graph.QuantizeLinear(values, *scale), *scale)
        rounded_weight = graph.DequantizeLinear(
            integers.T, weight_scales, np.zeros(len(weight), np.int8), axis=1
        )
        return graph.MatMul(rounded_values, rounded_weight)

    def _product_by_token(self, values: Value, weight: np.ndarray) -> Value:
        """Each token gets a scale of its own, so that one with outliers costs no other its precision."""
        graph = self.graph
        integers, weight_scales = _quantized(weight, _LARGEST_WEIGHT)
        rows = graph.Reshape(values, [-1, weight.shape[1]])  # (tokens, inputs)
        highest = graph.ReduceMax(rows, [1], keepdims=0)
        lowest = graph.ReduceMin(rows, [1], keepdims=0)
        token_scales = graph.Mul(graph.Max(highest, graph.Neg(lowest), _TINY), 1 / _LARGEST_VALUE)
        zero_points = graph.Expand(_ZERO_POINT, graph.Shape(token_scales))
        quantized = graph.QuantizeLinear(rows, token_scales, zero_points, axis=0)
        sums = graph.DequantizeLinear(
            graph.MatMulInteger(quantized, integers.T, _ZERO_POINT), token_scales, axis=0
        )
        shape = graph.Concat(graph.Shape(values, end=2), [len(weight)], axis=0)
        return graph.Mul(graph.Reshape(sums, shape), weight_scales)
