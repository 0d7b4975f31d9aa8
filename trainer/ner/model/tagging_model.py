"""A tagger in Keras: an encoder, embeddings of word features, and a head."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

from keras import ops

from maskmill.base import storage
from maskmill.tagging.export import TERMS
from maskmill.tagging.features import id_count
from maskmill.tagging.predictor import Predictor, TokenScorer
from maskmill.tagging.settings import TaggerSettings
from maskmill.terms.term_list import TermList
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.backends import inference_function
from trainer.models.config import EncoderConfig
from trainer.models.dropout import dropout, fold
from trainer.models.encoder import PLAIN, Encoder, Execution
from trainer.models.folder import StoredModel, write_model
from trainer.models.layers import EmbeddingTable, Layer
from trainer.models.weights import Tensors, named_weights
from trainer.ner.data.seen_text import TrainingDigest
from trainer.ner.model.heads import HEADS
from trainer.ner.model.stored_tagger import read_settings, read_term_list, settings_json
from trainer.types import Tensor

HEAD_DROPOUT = 0.2
TAGGER_WEIGHTS = ("classifier.", "crf.", "features.")  # How the names begin of all that an encoder lacks.


class FeatureEmbeddings(Layer):
    """A table for each word feature. They start as zeros, and so leave a pre-trained encoder as it was."""

    def __init__(self, settings: TaggerSettings, terms: TermList | None, width: int) -> None:
        for feature in settings.features:
            setattr(self, feature, EmbeddingTable(id_count(feature, terms), width, deviation=0))

    @property
    def tables(self) -> dict[str, EmbeddingTable]:
        return vars(self)

    def __call__(self, inputs: Mapping[str, Tensor]) -> Tensor | None:
        """Returns the sum of the features' embeddings, (B, L, width), if there are any."""
        return sum(table(inputs[name]) for name, table in self.tables.items()) if self.tables else None


class TaggingModel:
    def __init__(
        self,
        config: EncoderConfig,
        tokenizer: Tokenizer,
        settings: TaggerSettings,
        terms: TermList | None = None,
        head_dropout: float = HEAD_DROPOUT,
        execution: Execution = PLAIN,
    ) -> None:
        self.config = config
        self.tokenizer = tokenizer
        self.settings = replace(settings, max_length=min(settings.max_length, config.max_length))
        self.terms = terms
        self.digest: TrainingDigest | None = None
        self._head_dropout = head_dropout
        self.encoder = Encoder(config, tokenizer.special.pad, execution)
        self.features = FeatureEmbeddings(settings, terms, config.embedding_width)
        self.transform = config.transform() if config.tags_through_transform else None
        self.head = HEADS[settings.head](self.settings, config.hidden_size)
        # A weight is named after its path of attributes, and checkpoints have the head's at the top.
        self.classifier = self.head.classifier
        self.crf = getattr(self.head, "crf", None)

    @staticmethod
    def load(stored: StoredModel) -> "TaggingModel":
        """Returns one of our taggers, or a public token-classification model."""
        settings = read_settings(stored)
        model = TaggingModel(stored.config, stored.tokenizer, settings, read_term_list(stored, settings))
        stored.load_into(model, required=TAGGER_WEIGHTS)
        return model

    def token_scores(
        self,
        inputs: Mapping[str, Tensor],
        token_positions: Tensor,
        seed: Tensor | None = None,
        sequence_ids: Tensor | None = None,
    ) -> Tensor:
        """Returns the head's scores (N, width), given named inputs (B, L). The rest is as in `Encoder`."""
        hidden = self.encoder(
            inputs["input_ids"],
            sequence_ids=sequence_ids,
            token_positions=token_positions,
            seed=seed,
            extra_embeddings=self.features(inputs),
        )
        if self.transform:
            hidden = self.transform(hidden)
        hidden = dropout(hidden, self._head_dropout, fold(seed, 2))
        return self.classifier(ops.cast(hidden, "float32"))

    @cached_property
    def _score_tokens(self) -> TokenScorer:
        return inference_function(self.token_scores, named_weights(self), self.tokenizer.special.pad)

    def predictor(self) -> Predictor:
        """Returns the tagger, ready to run. After more training, ask for a new one."""
        return Predictor(
            self.tokenizer, self.settings, self._score_tokens, self.head.crf_scores(), self.terms
        )

    def save(self, folder: str, tensors: Tensors, settings: TaggerSettings) -> None:
        """Write the tagger with these weights, and with the settings that validation chose for them."""
        if self.digest:
            self.digest.save(folder)
        if self.terms:
            storage.write_bytes(storage.join(folder, TERMS), self.terms.to_bytes())
        head_config = {
            "architectures": [f"{self.config.class_prefix}ForTokenClassification"],
            "classifier_dropout": self._head_dropout,
            **settings_json(settings),
        }
        write_model(folder, self.config, self.tokenizer, tensors, head_config)
