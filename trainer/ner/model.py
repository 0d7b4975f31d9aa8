"""An encoder with a linear layer to tag scores and, unless it is a softmax baseline, a CRF."""

from collections.abc import Sequence
from typing import Any

from keras import ops

from pipeline.base.errors import InputError
from pipeline.tokenizer.tokenizer import Tokenizer
from trainer.models.config import EncoderConfig
from trainer.models.dropout import dropout, fold
from trainer.models.encoder import PLAIN, Encoder, Execution
from trainer.models.folder import read_model, write_model
from trainer.models.layers import Linear
from trainer.models.weights import Tensors
from trainer.ner.crf import CRF
from trainer.ner.tags import allowed_moves
from trainer.types import Tensor

HEAD_DROPOUT = 0.2
HEAD_WEIGHTS = ("classifier.", "crf.")
_WINDOW_KEY = "maskmill_max_length"


class TaggingModel:
    def __init__(
        self,
        config: EncoderConfig,
        tokenizer: Tokenizer,
        labels: Sequence[str],
        has_crf: bool,
        max_length: int,
        head_dropout: float = HEAD_DROPOUT,
        execution: Execution = PLAIN,
    ) -> None:
        self.config, self.tokenizer, self.labels = config, tokenizer, list(labels)
        self.max_length = min(max_length, config.max_length)
        self._head_dropout = head_dropout
        self.encoder = Encoder(config, tokenizer.special.pad, execution)
        self.transform = config.transform() if config.tags_through_transform else None
        glorot = (2 / (config.hidden_size + len(labels))) ** 0.5
        self.classifier = Linear(config.hidden_size, len(labels), glorot)
        self.crf = CRF(len(labels), *allowed_moves(labels)) if has_crf else None

    def emissions(self, ids: Tensor, firsts: Tensor, seed: Tensor | None = None) -> Tensor:
        """Tag scores (N, K) at the positions `firsts` (N,), counted through the whole of `ids` (B, L)."""
        hidden = self.encoder(ids, at=firsts, seed=seed)
        hidden = self.transform(hidden) if self.transform else hidden
        return self.classifier(ops.cast(dropout(hidden, self._head_dropout, fold(seed, 2)), "float32"))

    def losses(self, emissions: Tensor, tags: Tensor, is_word: Tensor) -> Tensor:
        """(B,): the negative log-likelihood of each sentence's tags."""
        if self.crf:
            return -self.crf.log_likelihood(emissions, tags, is_word)
        return ops.sum(ops.where(is_word, ops.sparse_categorical_crossentropy(tags, emissions, True), 0.0), 1)

    def save(self, folder: str, tensors: Tensors) -> None:
        head: dict[str, Any] = {
            "architectures": [f"{self.config.class_prefix}ForTokenClassification"],
            "classifier_dropout": self._head_dropout,
            "id2label": dict(enumerate(self.labels)),
            "label2id": {label: number for number, label in enumerate(self.labels)},
            _WINDOW_KEY: self.max_length,
        }
        write_model(folder, self.config, self.tokenizer, tensors, head)

    @staticmethod
    def load(source: str) -> "TaggingModel":
        """One of ours, or a public token-classification model."""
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
        max_length = stored.stored_config.get(_WINDOW_KEY, stored.config.max_length)
        model = TaggingModel(
            stored.config, stored.tokenizer, labels, "crf.transitions" in stored.tensors, max_length
        )
        stored.load_into(model)
        return model
