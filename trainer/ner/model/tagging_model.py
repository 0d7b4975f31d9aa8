"""A tagger in Keras: an encoder of any architecture, embeddings of word features, and a head."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from keras import ops

from maskmill.base import storage
from maskmill.tagging.export_index import RELEASED_DIGEST, TERMS
from maskmill.tagging.features import id_count, term_id_names
from maskmill.tagging.predictor import Predictor, WordScorer
from maskmill.tagging.settings import TaggerSettings
from maskmill.terms.term_list import TermList
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.graphs.graph import Graph
from trainer.models.config import EncoderConfig
from trainer.models.dropout import dropout, fold
from trainer.models.encoder import PLAIN, Execution
from trainer.models.folder import StoredModel, write_model
from trainer.models.layers import EmbeddingTable, Layer
from trainer.models.weights import Tensors, Weights, named_weights
from trainer.ner.model.heads import HEADS
from trainer.ner.model.heads.base import Head
from trainer.ner.model.model_card import refusal_in_transformers
from trainer.ner.model.stored_tagger import settings_json
from trainer.types import Tensor

_HEAD_DROPOUT = 0.2
TAGGER_WEIGHTS = ("classifier.", "crf.", "features.")  # How the names begin of all that an encoder lacks.


class FeatureEmbeddings(Layer):
    """A table for each word feature. They start as zeros, and so leave a pre-trained encoder as it was."""

    def __init__(self, settings: TaggerSettings, terms: TermList | None, width: int) -> None:
        for feature in settings.features:
            setattr(self, feature, EmbeddingTable(id_count(feature, terms), width, deviation=0))

    @property
    def tables(self) -> dict[str, EmbeddingTable]:
        return vars(self)

    @property
    def sizes(self) -> dict[str, int]:
        """The number of ids that each feature has."""
        return {name: table.weight.shape[0] for name, table in self.tables.items()}

    def __call__(self, inputs: Mapping[str, Tensor]) -> Tensor | None:
        """Returns the sum of the features' embeddings, (..., width), if there are any."""
        return sum(table(inputs[name]) for name, table in self.tables.items()) if self.tables else None


class TaggingModel(ABC):
    """What all architectures share. A subclass adds the encoder, and is listed in `architectures`."""

    is_transformer: ClassVar[bool] = False  # If so, it needs all of --model, and transformers can load it.

    encoder: Any  # A layer with the `config`, and with the table of subwords as `embeddings.words`.
    features: FeatureEmbeddings

    def __init__(
        self,
        config: EncoderConfig,
        tokenizer: Tokenizer,
        settings: TaggerSettings,
        terms: TermList | None = None,
        dropout: float | None = None,
        execution: Execution = PLAIN,
    ) -> None:
        """`dropout` is one rate for all layers, in place of their own."""
        self.config = config.with_dropout(dropout)
        self.tokenizer = tokenizer
        self.settings = settings
        self.terms = terms
        self.dropout = dropout
        self._head_dropout = _HEAD_DROPOUT if dropout is None else dropout
        self.hidden_size = self.build_encoder(execution)
        self.head = HEADS[settings.head](self.settings, self.hidden_size)
        # A weight is named after its path of attributes, and checkpoints have the head's at the top.
        self.classifier = self.head.classifier
        self.crf = getattr(self.head, "crf", None)

    @staticmethod
    @abstractmethod
    def default_settings(start: StoredModel, head: type[Head]) -> dict[str, Any]:
        """Returns the defaults of the `TrainingPlan` that depend on the model that training starts from."""

    @staticmethod
    def complete_settings(settings: TaggerSettings, start: StoredModel) -> TaggerSettings:
        """Returns a new tagger's settings, with the architecture's own. Refuses those that it can't have."""
        return settings

    @abstractmethod
    def build_encoder(self, execution: Execution) -> int:
        """Create `encoder` and `features`. Returns the width of a hidden state."""

    @abstractmethod
    def start_from(self, stored: StoredModel, seed: int) -> None:
        """Take the encoder's weights from a stored model, and draw the others."""

    @abstractmethod
    def restore(self, stored: StoredModel) -> None:
        """Take all the weights from a stored tagger with these settings."""

    @abstractmethod
    def hidden_states(
        self,
        inputs: Mapping[str, Tensor],
        token_positions: Tensor,
        seed: Tensor | None,
        sequence_ids: Tensor | None,
    ) -> Tensor:
        """Returns (N, hidden size), given named inputs (B, L). The other arguments are as in `Encoder`."""

    @abstractmethod
    def scorer(self) -> WordScorer:
        """Returns the encoder and the head in Keras, as serving calls them."""

    @abstractmethod
    def graphs(self, is_int8: bool) -> dict[str, Graph]:
        """Returns the encoder and the head in ONNX, by the names of an export's files."""

    def weights(self) -> Weights:
        """Returns all the variables, by their names in a checkpoint."""
        return named_weights(self)

    def predictor(self) -> Predictor:
        """Returns the tagger, ready to run. After more training, ask for a new one."""
        return Predictor(self.tokenizer, self.settings, self.scorer(), self.head.crf_scores(), self.terms)

    def token_scores(
        self,
        inputs: Mapping[str, Tensor],
        token_positions: Tensor,
        seed: Tensor | None = None,
        sequence_ids: Tensor | None = None,
    ) -> Tensor:
        """Returns the head's scores (N, width)."""
        hidden = self.hidden_states(inputs, token_positions, seed, sequence_ids)
        hidden = dropout(hidden, self._head_dropout, fold(seed, 2))
        return self.classifier(ops.cast(hidden, "float32"))

    def inherit_features(self, old: "TaggingModel") -> None:
        """Take over the embeddings of the word features that both taggers have."""
        for name in self.features.tables.keys() & old.features.tables.keys():
            values = np.array(old.features.tables[name].weight.numpy())
            if name == "term_ids":  # The new lists may have added types.
                assert self.terms and old.terms
                row_of = dict(zip(term_id_names(old.terms), values, strict=True))
                values = np.stack([row_of.get(id_name, row_of["O"]) for id_name in term_id_names(self.terms)])
            self.features.tables[name].weight.assign(values)

    def save(self, folder: str, tensors: Tensors, settings: TaggerSettings) -> None:
        """Write the tagger with these weights, and with the settings that validation chose for them."""
        if RELEASED_DIGEST in storage.names_in(folder):  # An earlier release began this run.
            storage.delete([storage.join(folder, RELEASED_DIGEST)])
        if self.terms:
            storage.write_bytes(storage.join(folder, TERMS), self.terms.to_bytes())
        head_config = {
            "architectures": [f"{self.config.class_prefix}ForTokenClassification"],
            "classifier_dropout": self._head_dropout,
            **settings_json(settings),
            **refusal_in_transformers(settings, self.is_transformer),
        }
        write_model(folder, self.config, self.tokenizer, tensors, head_config)
