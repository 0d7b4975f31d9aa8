"""The layers of `trainer.models.layers` in ONNX, in float32 or with 8-bit weights. Values are (B, L, H)."""

import numpy as np

from trainer.exporting.graph import FLOAT, Graph, Value
from trainer.models.layers import EmbeddingTable, Linear, Norm, Transform

# Processors without VNNI add two products in 16 bits, which larger weights would overflow.
_LARGEST_WEIGHT, _LARGEST_VALUE = 64, 127
_ZERO = np.uint8(128)
_TINY = 1e-20


def _quantized(matrix: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and the scale of each row of them."""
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
    """Each token's values get a scale of their own, so one with outliers costs no other its precision, and
    a text's tags don't depend on the others in its batch."""

    def table(self, layer: EmbeddingTable, ids: Value) -> Value:
        graph, (numbers, scales) = self.graph, _quantized(layer.weight.numpy(), _LARGEST_VALUE)
        return graph.Mul(graph.Cast(graph.Gather(numbers, ids), to=FLOAT), graph.Gather(scales[:, None], ids))

    def product(self, values: Value, weight: np.ndarray) -> Value:
        graph, (numbers, scales) = self.graph, _quantized(weight, _LARGEST_WEIGHT)
        largest = graph.Max(graph.ReduceMax(values, [-1]), graph.Neg(graph.ReduceMin(values, [-1])), _TINY)
        rounded = graph.QuantizeLinear(
            graph.Mul(values, graph.Reciprocal(largest)), 1 / _LARGEST_VALUE, _ZERO
        )
        sums = graph.Cast(graph.MatMulInteger(rounded, numbers.T, _ZERO), to=FLOAT)
        return graph.Mul(graph.Mul(sums, scales / _LARGEST_VALUE), largest)
