"""A tagger whose encoder is a small convolutional network over words, in Keras and in ONNX.

It has two halves. The first makes a word's vector from its subwords alone, so that serving can cache it. The
second adds the word's features, and mixes in its neighbours.

Shapes: N words, S subwords of each, E the embeddings' width, H the network's.
"""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from keras import ops

from maskmill.base.errors import InputError
from maskmill.tagging.convolution_scorer import (
    SUBWORDS,
    ConvolutionScorer,
    RowFunction,
    WordVectors,
    subword_offsets,
)
from maskmill.tagging.export_index import GRAPH, WORD_GRAPH
from maskmill.tagging.predictor import WordScorer
from maskmill.tagging.settings import Convolutions, TaggerSettings
from trainer.backends import row_function
from trainer.graphs.fixed_scales import scale_after
from trainer.graphs.graph import FLOAT, INT32, Graph, Value
from trainer.graphs.layers import FloatLayers, Int8Layers
from trainer.models.config import EncoderConfig
from trainer.models.dropout import Seed, dropout, fold
from trainer.models.encoder import Execution
from trainer.models.folder import StoredModel
from trainer.models.layers import EmbeddingTable, Layer, Linear, Norm
from trainer.models.weights import words_name
from trainer.ner.model.heads import HEADS
from trainer.ner.model.heads.base import Head
from trainer.ner.model.stored_tagger import is_tagger, read_settings
from trainer.ner.model.tagging_model import TAGGER_WEIGHTS, FeatureEmbeddings, TaggingModel
from trainer.types import Tensor

_SHAPE = Convolutions(width=96, dilations=(1, 2, 1))  # Of a new tagger.
_OWN_WEIGHTS = ("cnn.", *TAGGER_WEIGHTS)  # How the names begin of all but the subwords' embeddings.
_DROPOUT = 0.1
_EPSILON = 1e-5
_KERAS_WORDS_AT_ONCE = 4000  # A call is slow to start.


def _linear(inputs: int, outputs: int) -> Linear:
    return Linear(inputs, outputs, deviation=inputs**-0.5)


class Embeddings(Layer):
    def __init__(self, config: EncoderConfig) -> None:
        self.words = EmbeddingTable(config.vocab_size, config.embedding_width, config.initializer_range)


class EncoderStub(Layer):
    """All that is kept of a transformer: its subwords' embeddings, under the same name in a checkpoint."""

    def __init__(self, config: EncoderConfig) -> None:
        self.config = config
        self.embeddings = Embeddings(config)


class Pooling(Layer):
    """A word's vector: a linear layer on the embeddings of its first and last subword, and on their mean."""

    def __init__(self, embedding_width: int, width: int) -> None:
        self.norm = Norm(3 * embedding_width, epsilon=1e-12)  # Embeddings are small.
        self.linear = _linear(3 * embedding_width, width)

    def __call__(self, subwords: Tensor, dropout_rate: float, seed: Seed) -> Tensor:
        """From (N, S, E) to (N, H)."""
        pooled = ops.concatenate([subwords[:, 0], ops.mean(subwords, 1), subwords[:, -1]], -1)
        return self.linear(dropout(self.norm(pooled), dropout_rate, seed))

    def in_onnx(self, layers: FloatLayers, subwords: Value) -> Value:
        graph = layers.graph
        first, last = (graph.Gather(subwords, index, axis=1) for index in (0, -1))
        pooled = graph.Concat(first, graph.ReduceMean(subwords, [1], keepdims=0), last, axis=1)
        return layers.linear(layers.norm(pooled, self.norm), self.linear)


class Convolution(Layer):
    """A residual layer that sees a word, and those `dilation` away in its sentence. Beyond that are zeros."""

    def __init__(self, width: int, dilation: int) -> None:
        self.dilation = dilation
        self.linear = _linear(3 * width, width)
        self.norm = Norm(width, _EPSILON)

    def __call__(self, hidden: Tensor, sentence_ids: Tensor, dropout_rate: float, seed: Seed) -> Tensor:
        """From (N, H) to (N, H)."""
        own = dropout(hidden, dropout_rate, seed)
        padded = ops.pad(own, [[self.dilation] * 2, [0, 0]])
        padded_ids = ops.pad(sentence_ids, [[self.dilation] * 2])
        left, right = (
            padded[side] * ops.cast(padded_ids[side] == sentence_ids, hidden.dtype)[:, None]
            for side in (slice(None, -2 * self.dilation), slice(2 * self.dilation, None))
        )
        return self.norm(hidden + ops.relu(self.linear(ops.concatenate([left, own, right], -1))))

    def in_onnx(self, layers: FloatLayers, hidden: Value, sentence_ids: Value) -> Value:
        """One gather lays each word beside its neighbours. Those in other sentences get a row of zeros."""
        graph = layers.graph
        count = graph.Squeeze(graph.Shape(sentence_ids))
        rows = graph.Add(graph.Unsqueeze(graph.Range(0, count, 1), [1]), [-self.dilation, 0, self.dilation])
        ids_there = graph.Gather(graph.Pad(sentence_ids, [0, self.dilation]), rows)  # 0 off either end
        rows = graph.Where(graph.Equal(ids_there, graph.Unsqueeze(sentence_ids, [1])), rows, -1)
        neighbours = graph.Gather(graph.Pad(hidden, [0, 0, 1, 0]), rows)  # (N, 3, H)
        # ONNX Runtime makes an integer product only of a batch of matrices.
        width = self.norm.weight.shape[0]
        update = graph.Relu(layers.linear(graph.Reshape(neighbours, [1, -1, 3 * width]), self.linear))
        return layers.norm(graph.Add(hidden, graph.Squeeze(update, [0])), self.norm)


class Network(Layer):
    def __init__(self, embedding_width: int, shape: Convolutions) -> None:
        self.pooling = Pooling(embedding_width, shape.width)
        self.norm = Norm(shape.width, _EPSILON)
        self.convolutions = [Convolution(shape.width, dilation) for dilation in shape.dilations]


def _packed_words(token_positions: Tensor, sequence_ids: Tensor) -> tuple[Tensor, Tensor]:
    """Returns the sentence and the number of tokens of each word, (N,), given its first token in a batch.

    The position 0 marks padding, which gets the sentence 0 and one token.
    """
    of_tokens = ops.reshape(sequence_ids, [-1])
    sentence_ids = ops.where(token_positions > 0, ops.take(of_tokens, token_positions), 0)
    token_count = ops.shape(of_tokens)[0]
    separators = ops.segment_max(ops.arange(token_count), of_tokens, token_count)  # By sentence.
    is_last = ops.pad(sentence_ids[1:], [[0, 1]]) != sentence_ids
    ends = ops.where(is_last, ops.take(separators, sentence_ids), ops.pad(token_positions[1:], [[0, 1]]))
    return sentence_ids, ops.where(sentence_ids > 0, ends - token_positions, 1)


class CnnTagger(TaggingModel):
    @staticmethod
    def default_settings(start: StoredModel, head: type[Head]) -> dict[str, Any]:
        return {"learning_rate": 2e-3, "token_dropout": 0.1, "pooling": "first"}

    @staticmethod
    def complete_settings(settings: TaggerSettings, start: StoredModel) -> TaggerSettings:
        refusals = {
            "--context, as it sees one sentence at a time": settings.context > 0,
            "--pooling mean, as it scores whole words": settings.pooling == "mean",
            "--no-crf, as transformers can't run it": HEADS[settings.head].runs_in_transformers,
        }
        for flag, is_given in refusals.items():
            if is_given:
                raise InputError(
                    f"A CNN can't take {flag}. Leave that out, or use --architecture transformer."
                )
        stored_shape = read_settings(start).convolutions if is_tagger(start) else None
        return replace(settings, convolutions=stored_shape or _SHAPE)

    def build_encoder(self, execution: Execution) -> int:
        self._shape = self.settings.convolutions or _SHAPE
        self._dtype = execution.dtype
        self._dropout = _DROPOUT if self.dropout is None else self.dropout
        self.encoder = EncoderStub(self.config)
        self.cnn = Network(self.config.embedding_width, self._shape)
        self.features = FeatureEmbeddings(self.settings, self.terms, self._shape.width)
        return self._shape.width

    def start_from(self, stored: StoredModel, seed: int) -> None:
        """Take a transformer's embeddings of subwords, or another CNN's whole network."""
        kept = words_name(self.config), "cnn."
        tensors = {name: each for name, each in stored.tensors.items() if name.startswith(kept)}
        replace(stored, tensors=tensors).load_into(self, seed, expected_fresh=_OWN_WEIGHTS)

    def restore(self, stored: StoredModel) -> None:
        stored.load_into(self, required=_OWN_WEIGHTS)

    def _word_vectors(self, inputs: Mapping[str, Tensor], seed: Seed = None) -> Tensor:
        subwords = ops.cast(self.encoder.embeddings.words(inputs["subword_ids"]), self._dtype)
        return ops.cast(self.cnn.pooling(subwords, self._dropout, fold(seed, 0)), "float32")

    def _in_context(self, inputs: Mapping[str, Tensor], seed: Seed = None) -> Tensor:
        """Returns hidden states (N, H), given `word_vectors`, `sentence_ids` and the features."""
        hidden = inputs["word_vectors"]
        if self.features.tables:
            hidden += self.features(inputs)
        hidden = ops.cast(self.cnn.norm(hidden), self._dtype)
        for number, convolution in enumerate(self.cnn.convolutions):
            hidden = convolution(hidden, inputs["sentence_ids"], self._dropout, fold(fold(seed, 1), number))
        return hidden

    def hidden_states(
        self,
        inputs: Mapping[str, Tensor],
        token_positions: Tensor,
        seed: Tensor | None,
        sequence_ids: Tensor | None,
    ) -> Tensor:
        """`token_positions` must be the first tokens of all the words, in order."""

        def at(name: str, positions: Tensor) -> Tensor:
            return ops.take(ops.reshape(inputs[name], [-1]), positions, axis=0)

        sentence_ids, token_counts = _packed_words(token_positions, sequence_ids)
        words = {name: at(name, token_positions) for name in self.features.tables}
        words["sentence_ids"] = sentence_ids
        words["subword_ids"] = at("input_ids", token_positions[:, None] + subword_offsets(token_counts))
        words["word_vectors"] = self._word_vectors(words, seed)
        return self._in_context(words, seed)

    @cached_property
    def _halves(self) -> tuple[RowFunction, RowFunction]:
        def scores(inputs: Mapping[str, Tensor]) -> Tensor:
            return self.classifier(ops.cast(self._in_context(inputs), "float32"))

        return row_function(self._word_vectors, self.weights()), row_function(scores, self.weights())

    def scorer(self) -> WordScorer:
        word_vectors, scores = self._halves
        return ConvolutionScorer(WordVectors(word_vectors), scores, self._shape.reach, _KERAS_WORDS_AT_ONCE)

    def graphs(self, is_int8: bool) -> dict[str, Graph]:
        """With `is_int8`, the table is quantized for its size, and the convolutions for their speed."""
        words = Graph()
        context = Graph()
        norms = [self.cnn.norm, *(convolution.norm for convolution in self.cnn.convolutions[:-1])]
        self._add_word_vectors(Int8Layers(words) if is_int8 else FloatLayers(words))
        self._add_context(Int8Layers(context, map(scale_after, norms)) if is_int8 else FloatLayers(context))
        return {WORD_GRAPH: words, GRAPH: context}

    def _add_word_vectors(self, layers: FloatLayers) -> None:
        graph = layers.graph
        subword_ids = graph.input("subword_ids", ["words", SUBWORDS], INT32)
        subwords = layers.table(self.encoder.embeddings.words, subword_ids)
        vectors = self.cnn.pooling.in_onnx(FloatLayers(graph), subwords)
        graph.output("word_vectors", vectors, ["words", self.hidden_size])

    def _add_context(self, layers: FloatLayers) -> None:
        graph = layers.graph
        exact = FloatLayers(graph)
        vectors = graph.input("word_vectors", ["words", self.hidden_size], FLOAT)
        sentence_ids = graph.input("sentence_ids", ["words"], INT32)
        features = [
            exact.table(table, graph.input(name, ["words"], INT32))
            for name, table in self.features.tables.items()
        ]
        hidden = exact.norm(graph.Sum(vectors, *features), self.cnn.norm)
        for convolution in self.cnn.convolutions:
            hidden = convolution.in_onnx(layers, hidden, sentence_ids)
        logits = exact.linear(hidden, self.classifier)
        graph.output("logits", logits, ["words", self.classifier.weight.shape[0]])
