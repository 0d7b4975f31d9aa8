"""The operations of `trainer.models.operations`, as nodes of an ONNX graph. Hidden states are (B, L, H)."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from keras import ops

from trainer.graphs.graph import FLOAT, Value
from trainer.graphs.layers import FloatLayers
from trainer.models.attention import FAR_BELOW, Attention, PositionScores, rotary_speeds
from trainer.models.dropout import Seed
from trainer.models.layers import Linear, Norm
from trainer.types import Tensor

_END = np.iinfo(np.int64).max


class OnnxOperations:
    def __init__(self, layers: FloatLayers, attention_mask: Value, hidden_size: int) -> None:
        self._layers = layers
        self._graph = layers.graph
        self._mask = attention_mask
        self._hidden_size = hidden_size
        self._mask_biases: dict[int | None, Value] = {}

    @cached_property
    def positions(self) -> Value:
        """0 to L - 1."""
        return self._graph.Range(0, self._graph.Gather(self._graph.Shape(self._mask), 1), 1)

    @cached_property
    def _distances(self) -> Value:
        """(L, L): each row's position less each column's."""
        return self._graph.Sub(self._graph.Unsqueeze(self.positions, [1]), self.positions)

    def linear(self, values: Value, layer: Linear) -> Value:
        return self._layers.linear(values, layer)

    def norm(self, values: Value, layer: Norm | None) -> Value:
        return self._layers.norm(values, layer)

    def activate(self, values: Value, name: str) -> Value:
        return self._layers.activate(values, name)

    def dropout(self, values: Value, rate: float, seed: Seed) -> Value:
        return values

    def add(self, left: Value, right: Value) -> Value:
        return self._graph.Add(left, right)

    def multiply(self, left: Value, right: Value) -> Value:
        return self._graph.Mul(left, right)

    def constant(self, weights: Tensor, like: Value) -> np.ndarray:
        return ops.convert_to_numpy(weights)

    def matmul(self, values: Value, weights: Tensor) -> Value:
        return self._graph.MatMul(values, self.constant(weights, like=values))

    def halves(self, values: Value) -> Sequence[Value]:
        return self._graph.Split(values, outputs=2, num_outputs=2, axis=-1)

    def concatenate(self, left: Value, right: Value) -> Value:
        return self._graph.Concat(left, right, axis=-1)

    def swap_last_axes(self, scores: Value) -> Value:
        return self._graph.Transpose(scores, perm=[0, 1, 3, 2])

    def take_by_distance(self, scores: Value, columns: np.ndarray) -> Value:
        graph = self._graph
        reach = len(columns) // 2
        chosen = graph.Gather(
            columns.astype(np.int64), graph.Add(graph.Clip(self._distances, -reach, reach), reach)
        )
        shape = graph.Concat(graph.Shape(scores, end=2), graph.Shape(chosen), axis=0)
        return graph.GatherElements(scores, graph.Expand(chosen, shape), axis=3)

    def neighbours(self, values: Value, offset: int) -> Value:
        graph = self._graph
        without_padding = graph.Mul(values, graph.Cast(graph.Unsqueeze(self._mask, [2]), to=FLOAT))
        before = max(0, -offset)
        after = max(0, offset)
        padded = graph.Pad(without_padding, [0, before, 0, 0, after, 0])
        return graph.Slice(padded, [after], [-before or _END], [1])

    def attend(
        self,
        hidden: Value,
        projections: Sequence[Linear],
        attention: Attention,
        seed: Seed,
        position_scores: PositionScores | None = None,
    ) -> Value:
        graph = self._graph
        size = self._hidden_size // attention.heads
        projected = self._layers.linear(hidden, *projections)  # (B, L, 3H), from one product
        by_head = graph.Transpose(graph.Reshape(projected, [0, 0, -1, size]), perm=[0, 2, 1, 3])
        query, key, value = graph.Split(by_head, outputs=3, num_outputs=3, axis=1)  # (B, heads, L, size)
        if attention.rotary_theta:
            query, key = (self._rotate(each, size, attention.rotary_theta) for each in (query, key))

        scale = attention.query_scale * size**-0.5
        scores = graph.Mul(graph.MatMul(query, self.swap_last_axes(key)), scale)
        if position_scores:
            scores = graph.Add(scores, position_scores(graph.Mul(query, scale), key))
        weights = graph.Softmax(graph.Add(scores, self._mask_bias(attention.radius)))
        return graph.Reshape(graph.Transpose(graph.MatMul(weights, value), perm=[0, 2, 1, 3]), [0, 0, -1])

    def _mask_bias(self, radius: int | None) -> Value:
        """Returns what to add to the scores to hide padding and distant keys, (B, 1, 1 or L, L)."""
        if radius not in self._mask_biases:
            graph = self._graph
            visible = graph.Unsqueeze(graph.Greater(self._mask, 0), [1, 2])
            if radius is not None:
                visible = graph.And(visible, graph.LessOrEqual(graph.Abs(self._distances), radius))
            self._mask_biases[radius] = graph.Where(visible, 0.0, FAR_BELOW)
        return self._mask_biases[radius]

    def _rotate(self, values: Value, size: int, theta: float) -> Value:
        graph = self._graph
        speeds = rotary_speeds(size, theta)
        angles = graph.Mul(
            graph.Cast(graph.Unsqueeze(self.positions, [1]), to=FLOAT), np.append(-speeds, speeds)
        )
        first, second = self.halves(values)
        swapped = self.concatenate(second, first)
        return graph.Add(graph.Mul(values, graph.Cos(angles)), graph.Mul(swapped, graph.Sin(angles)))
