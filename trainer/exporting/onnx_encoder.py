"""An encoder of any family in ONNX, for any batch size and length. `checking` holds it to the model."""

from functools import cached_property

import numpy as np

from trainer.exporting.graph import FLOAT, Value
from trainer.exporting.onnx_layers import FloatLayers
from trainer.models.attention import FAR_BELOW, Attention, rotary_speeds
from trainer.models.encoder import Encoder
from trainer.models.families.bert import PostNormBlock
from trainer.models.families.modernbert import PreNormBlock
from trainer.models.families.roberta import RobertaConfig


class EncoderGraph:
    def __init__(self, encoder: Encoder, layers: FloatLayers, takes_segments: bool) -> None:
        self._takes_segments = takes_segments
        self._encoder, self._layers, self._graph = encoder, layers, layers.graph
        self._ids, self._mask = map(self._graph.input, ("input_ids", "attention_mask"))

    def hidden_states(self, extra_embeddings: Value | None = None) -> Value:
        """Add the encoder to the graph. Returns (B, L, H). `extra_embeddings` is as in `Encoder`."""
        hidden = self._embeddings(extra_embeddings)
        for block in self._encoder.blocks:
            if isinstance(block, PreNormBlock):
                hidden = self._pre_norm(block, hidden)
            else:
                assert isinstance(block, PostNormBlock)
                hidden = self._post_norm(block, hidden)
        return self._layers.norm(hidden, self._encoder.final_norm)

    @cached_property
    def _places(self) -> Value:
        """(L,)"""
        return self._graph.Range(0, self._graph.Gather(self._graph.Shape(self._ids), 1), 1)

    def _embeddings(self, extra: Value | None) -> Value:
        graph, exact, embeddings = self._graph, FloatLayers(self._graph), self._encoder.embeddings
        total, config = self._layers.table(embeddings.words, self._ids), self._encoder.config
        if extra is not None:
            total = graph.Add(total, extra)
        if embeddings.segments and config.segment_rows > 1 and self._takes_segments:
            total = graph.Add(total, exact.table(embeddings.segments, graph.input("token_type_ids")))
        elif embeddings.segments:
            total = graph.Add(total, embeddings.segments.weight.numpy()[0])
        if embeddings.positions:
            positions = self._places
            if isinstance(config, RobertaConfig):
                positions = graph.Add(graph.Mul(graph.CumSum(self._mask, 1), self._mask), config.pad_token_id)
            total = graph.Add(total, exact.table(embeddings.positions, positions))
        return exact.norm(total, embeddings.norm)

    def _post_norm(self, block: PostNormBlock, hidden: Value) -> Value:
        graph, layers = self._graph, self._layers
        context = self._attend(block.attention, layers.linear(hidden, block.query, block.key, block.value))
        hidden = layers.norm(graph.Add(layers.linear(context, block.mix), hidden), block.attention_norm)
        wide = layers.activate(layers.linear(hidden, block.widen), block.config.hidden_act)
        return layers.norm(graph.Add(layers.linear(wide, block.narrow), hidden), block.output_norm)

    def _pre_norm(self, block: PreNormBlock, hidden: Value) -> Value:
        graph, layers = self._graph, self._layers
        projected = layers.linear(layers.norm(hidden, block.attention_norm), block.project)
        hidden = graph.Add(layers.linear(self._attend(block.attention, projected), block.mix), hidden)
        wide = layers.linear(layers.norm(hidden, block.mlp_norm), block.widen)
        values, gates = graph.Split(wide, outputs=2, num_outputs=2, axis=-1)
        gated = graph.Mul(layers.activate(values, block.config.hidden_act), gates)
        return graph.Add(layers.linear(gated, block.narrow), hidden)

    def _attend(self, attention: Attention, projected: Value) -> Value:
        """From queries, keys and values side by side, (B, L, 3H), to (B, L, H)."""
        graph, size = self._graph, self._encoder.config.hidden_size // attention.heads
        heads = graph.Transpose(graph.Reshape(projected, [0, 0, -1, size]), perm=[0, 2, 1, 3])
        query, key, value = graph.Split(heads, outputs=3, num_outputs=3, axis=1)
        if attention.rotary_theta:
            query, key = (self._rotate(part, size, attention.rotary_theta) for part in (query, key))
        scores = graph.Mul(graph.MatMul(query, graph.Transpose(key, perm=[0, 1, 3, 2])), size**-0.5)
        context = graph.MatMul(graph.Softmax(graph.Add(scores, self._hidden_keys(attention.window))), value)
        return graph.Reshape(graph.Transpose(context, perm=[0, 2, 1, 3]), [0, 0, -1])

    def _hidden_keys(self, window: int | None) -> Value:
        """What to add to the scores, (B, 1, 1 or L, L)."""
        graph = self._graph
        visible = graph.Unsqueeze(graph.Greater(self._mask, 0), [1, 2])
        if window is not None:
            distances = graph.Abs(graph.Sub(graph.Unsqueeze(self._places, [1]), self._places))
            visible = graph.And(visible, graph.LessOrEqual(distances, window))
        return graph.Where(visible, 0.0, FAR_BELOW)

    def _rotate(self, values: Value, size: int, theta: float) -> Value:
        graph, speeds = self._graph, rotary_speeds(size, theta)
        angles = graph.Mul(
            graph.Cast(graph.Unsqueeze(self._places, [1]), to=FLOAT), np.append(-speeds, speeds)
        )
        swapped = graph.Concat(*reversed(graph.Split(values, outputs=2, num_outputs=2, axis=-1)), axis=-1)
        return graph.Add(graph.Mul(values, graph.Cos(angles)), graph.Mul(swapped, graph.Sin(angles)))
