"""BERT with a linear layer to tag scores and, unless it is a softmax baseline, a CRF."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf
from keras import ops

from pipeline.base.errors import InputError
from pipeline.tokenizer.tokenizer import Tokenizer
from trainer.bert.config import BertConfig
from trainer.bert.dropout import dropout, fold
from trainer.bert.encoder import Encoder
from trainer.bert.folder import read_model, write_model
from trainer.bert.layers import Linear, Weights, named
from trainer.ner.crf import CRF
from trainer.ner.tags import allowed_moves
from trainer.types import Tensor

HEAD_DROPOUT = 0.2
_WINDOW_KEY = "maskmill_max_length"


class TaggingModel:
    def __init__(
        self,
        config: BertConfig,
        tokenizer: Tokenizer,
        labels: Sequence[str],
        has_crf: bool,
        max_length: int,
        head_dropout: float = HEAD_DROPOUT,
    ) -> None:
        self.config, self.tokenizer, self.labels = config, tokenizer, list(labels)
        self.max_length = min(max_length, config.max_position_embeddings)
        self._head_dropout = head_dropout
        self.encoder = Encoder(config)
        self.classifier = Linear(config.hidden_size, len(labels), "glorot_uniform", dtype="float32")
        self.crf = CRF(len(labels), *allowed_moves(labels)) if has_crf else None

    def emissions(self, ids: Tensor, firsts: Tensor, seed: Tensor | None = None) -> Tensor:
        """Tag scores (N, K) at the positions `firsts` (N,), counted through the whole of `ids` (B, L)."""
        is_token = ops.not_equal(ids, self.tokenizer.special.pad)
        state = self.encoder(ids, ops.zeros_like(ids), is_token, seed=fold(seed, 0))
        hidden = self.encoder.finish(tf.gather(state, firsts), fold(seed, 1))
        return self.classifier(dropout(hidden, self._head_dropout, fold(seed, 2)))

    def losses(self, emissions: Tensor, tags: Tensor, is_word: Tensor) -> Tensor:
        """(B,): the negative log-likelihood of each sentence's tags."""
        if self.crf:
            return -self.crf.log_likelihood(emissions, tags, is_word)
        return ops.sum(ops.where(is_word, ops.sparse_categorical_crossentropy(tags, emissions, True), 0.0), 1)

    def head_weights(self) -> Weights:
        return named(classifier=self.classifier) | (named(crf=self.crf) if self.crf else {})

    def named_weights(self) -> Weights:
        return named(bert=self.encoder) | self.head_weights()

    def save(self, folder: str) -> None:
        head: dict[str, Any] = {
            "architectures": ["BertForTokenClassification"],
            "classifier_dropout": self._head_dropout,
            "id2label": dict(enumerate(self.labels)),
            "label2id": {label: number for number, label in enumerate(self.labels)},
            _WINDOW_KEY: self.max_length,
        }
        write_model(folder, self.config, self.tokenizer, self.named_weights(), head)

    @staticmethod
    def load(source: str) -> "TaggingModel":
        """One of ours, or a public token-classification BERT."""
        stored = read_model(source)
        names, kinds = (
            stored.stored_config.get("id2label"),
            stored.stored_config.get("architectures") or ["Token"],
        )
        if not names or "classifier.weight" not in stored.tensors or "Token" not in kinds[0]:
            raise InputError(
                f"{source} is not an entity tagger. Fine-tune it with `maskmill-train ner-train`."
            )
        labels = [names[number] for number in sorted(names, key=int)]
        max_length = stored.stored_config.get(_WINDOW_KEY, stored.config.max_position_embeddings)
        model = TaggingModel(
            stored.config, stored.tokenizer, labels, "crf.transitions" in stored.tensors, max_length
        )
        stored.load_into(model.named_weights())
        return model
