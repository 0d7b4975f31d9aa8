"""A tagger whose encoder is a transformer, of any family."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from maskmill.tagging.export_index import GRAPH
from maskmill.tagging.predictor import WordScorer
from maskmill.tagging.window_scorer import TokenScorer, WindowScorer
from trainer.backends import inference_function
from trainer.graphs.encoder import EncoderGraph
from trainer.graphs.fixed_scales import WIDEST_WITH_FIXED_SCALES, choose_scales, random_batches
from trainer.graphs.graph import BY_TOKEN, Graph
from trainer.graphs.layers import FloatLayers, Int8Layers
from trainer.models.encoder import Encoder, Execution
from trainer.models.folder import StoredModel
from trainer.ner.model.heads.base import Head
from trainer.ner.model.tagging_model import TAGGER_WEIGHTS, FeatureEmbeddings, TaggingModel
from trainer.types import Tensor

_NARROW = 256  # The widest model that needs help to use a word's context and its later tokens.
_LEARNING_RATES = {128: 5e-4, 256: 2e-4, 512: 1e-4, 768: 8e-5}  # Up to each width.
_WIDE_LEARNING_RATE = 3e-5


class TransformerTagger(TaggingModel):
    is_transformer = True

    @staticmethod
    def default_settings(start: StoredModel, head: type[Head]) -> dict[str, Any]:
        width = start.config.hidden_size
        is_narrow = width <= _NARROW
        rates = (rate for widest, rate in _LEARNING_RATES.items() if width <= widest)
        settings: dict[str, Any] = {
            "learning_rate": next(rates, _WIDE_LEARNING_RATE),
            "token_dropout": 0.1 if is_narrow else 0.0,
            # transformers reads a word's tag at its first token.
            "pooling": "mean" if is_narrow and not head.runs_in_transformers else "first",
        }
        if is_narrow and start.config.model_type == "modernbert":
            # Its weights are larger than BERT's, so need larger steps. It has no dropout of its own.
            settings["learning_rate"] *= 6
            settings["dropout"] = 0.1
            settings["token_dropout"] = 0.2
            if start.tensors:
                settings["embedding_rate_factor"] = 0.1  # Such steps would spoil pre-trained embeddings.
        return settings

    def build_encoder(self, execution: Execution) -> int:
        config = self.config
        self.settings = replace(self.settings, max_length=min(self.settings.max_length, config.max_length))
        self.encoder = Encoder(config, self.tokenizer.special.pad, execution)
        self.features = FeatureEmbeddings(self.settings, self.terms, config.embedding_width)
        self.transform = config.transform() if config.tags_through_transform else None
        return config.hidden_size

    def start_from(self, stored: StoredModel, seed: int) -> None:
        tensors = {name: each for name, each in stored.tensors.items() if not name.startswith(TAGGER_WEIGHTS)}
        replace(stored, tensors=tensors).load_into(self, seed, expected_fresh=TAGGER_WEIGHTS)

    def restore(self, stored: StoredModel) -> None:
        stored.load_into(self, required=TAGGER_WEIGHTS)

    def hidden_states(
        self,
        inputs: Mapping[str, Tensor],
        token_positions: Tensor,
        seed: Tensor | None,
        sequence_ids: Tensor | None,
    ) -> Tensor:
        hidden = self.encoder(
            inputs["input_ids"],
            sequence_ids=sequence_ids,
            token_positions=token_positions,
            seed=seed,
            extra_embeddings=self.features(inputs),
        )
        return self.transform(hidden) if self.transform else hidden

    @cached_property
    def _score_tokens(self) -> TokenScorer:
        return inference_function(self.token_scores, self.weights(), self.tokenizer.special.pad)

    def scorer(self) -> WordScorer:
        return WindowScorer(self._score_tokens, self.tokenizer.special, self.settings)

    def graphs(self, is_int8: bool) -> dict[str, Graph]:
        graph = Graph()
        if not is_int8:
            self._add_to_graph(FloatLayers(graph))
        elif self.config.hidden_size > WIDEST_WITH_FIXED_SCALES:
            self._add_to_graph(Int8Layers(graph))
        else:
            batches = random_batches(self.tokenizer, self.settings.max_length, self.features.sizes)
            self._add_to_graph(Int8Layers(graph, choose_scales(self._add_to_graph, batches)))
        return {GRAPH: graph}

    def _add_to_graph(self, layers: FloatLayers) -> None:
        """Only the encoder is quantized: the rest is small."""
        graph = layers.graph
        exact = FloatLayers(graph)
        encoder = EncoderGraph(self.encoder, layers, takes_segments=False)
        embeddings = [exact.table(table, graph.input(name)) for name, table in self.features.tables.items()]
        hidden = encoder.hidden_states(graph.Sum(*embeddings) if embeddings else None)
        if self.transform:
            hidden = exact.transform(hidden, self.transform)
        width = self.classifier.weight.shape[0]
        graph.output("logits", exact.linear(hidden, self.classifier), [*BY_TOKEN, width])
