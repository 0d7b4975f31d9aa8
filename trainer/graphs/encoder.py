"""An encoder of any family in ONNX, for any batch size and length."""

from trainer.graphs.graph import Value
from trainer.graphs.layers import FloatLayers
from trainer.graphs.operations import OnnxOperations
from trainer.models.encoder import Encoder
from trainer.models.families.roberta import RobertaConfig


class EncoderGraph:
    def __init__(self, encoder: Encoder, layers: FloatLayers, takes_segments: bool) -> None:
        self._encoder = encoder
        self._layers = layers
        self._takes_segments = takes_segments
        self._ids = layers.graph.input("input_ids")
        self._mask = layers.graph.input("attention_mask")
        self._operations = OnnxOperations(layers, self._mask, encoder.config.hidden_size)

    def hidden_states(self, extra_embeddings: Value | None = None) -> Value:
        """Add the encoder to the graph. Returns (B, L, H). `extra_embeddings` is as in `Encoder`."""
        encoder = self._encoder
        operations = self._operations
        hidden = self._embeddings(extra_embeddings)
        if encoder.embedding_projection:
            hidden = operations.linear(hidden, encoder.embedding_projection)
        for block in encoder.blocks:
            context = block.attend(operations, hidden, seed=None)
            hidden = block.update(operations, hidden, context, seed=None)
        return operations.norm(hidden, encoder.final_norm)

    def _embeddings(self, extra: Value | None) -> Value:
        """Only the table of words is quantized. The others are small."""
        graph = self._layers.graph
        exact = FloatLayers(graph)
        config = self._encoder.config
        embeddings = self._encoder.embeddings
        total = self._layers.table(embeddings.words, self._ids)
        if extra is not None:
            total = graph.Add(total, extra)
        if embeddings.segments and config.segment_rows > 1 and self._takes_segments:
            total = graph.Add(total, exact.table(embeddings.segments, graph.input("token_type_ids")))
        elif embeddings.segments:
            total = graph.Add(total, embeddings.segments.weight.numpy()[0])
        if embeddings.positions:
            if isinstance(config, RobertaConfig):
                positions = graph.Add(graph.Mul(graph.CumSum(self._mask, 1), self._mask), config.pad_token_id)
            else:
                positions = self._operations.positions
            total = graph.Add(total, exact.table(embeddings.positions, positions))
        return exact.norm(total, embeddings.norm)
