"""An encoder with a linear layer to tag scores and, unless it is a softmax baseline, a CRF."""

from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any

from keras import ops
from msgspec import Meta, Struct

from maskmill.annotations.tags import allowed_moves
from maskmill.base.errors import InputError
from maskmill.base.stored_json import as_schema
from maskmill.ner.encoder_windows import Pooling
from maskmill.ner.predictor import Emit, Predictor, TaggerSettings
from maskmill.ner.units import UnitKind
from maskmill.ner.viterbi import CrfScores
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.backends import position_function
from trainer.models.config import EncoderConfig
from trainer.models.dropout import dropout, fold
from trainer.models.encoder import PLAIN, Encoder, Execution
from trainer.models.folder import CONFIG, VERSION_KEY, StoredModel, write_model
from trainer.models.layers import Linear
from trainer.models.weights import Tensors, named_weights
from trainer.ner.crf import CRF
from trainer.ner.digest import TrainingDigest
from trainer.types import Tensor

HEAD_DROPOUT = 0.2
HEAD_WEIGHTS = ("classifier.", "crf.")


class _StoredHead(Struct):
    """What a tagger adds to config.json. A public one has only the first two."""

    id2label: dict[str, str] | None = None
    architectures: list[str] | None = None
    maskmill_max_length: Annotated[int, Meta(ge=3)] | None = None
    maskmill_units: UnitKind = "given"
    maskmill_context: Annotated[int, Meta(ge=0)] = 0
    maskmill_pooling: Pooling = "first"


def _head_of(stored: StoredModel) -> _StoredHead:
    return as_schema(stored.stored_config, _StoredHead, f"{CONFIG} of {stored.source}")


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
        *,
        units: UnitKind = "given",
        context: int = 0,
        pooling: Pooling = "first",
        digest: TrainingDigest | None = None,
    ) -> None:
        self.config, self.tokenizer, self.digest = config, tokenizer, digest
        self.settings = TaggerSettings(
            list(labels), min(max_length, config.max_length), units, context, pooling
        )
        self._head_dropout = head_dropout
        self.encoder = Encoder(config, tokenizer.special.pad, execution)
        self.transform = config.transform() if config.tags_through_transform else None
        glorot = (2 / (config.hidden_size + len(labels))) ** 0.5
        self.classifier = Linear(config.hidden_size, len(labels), glorot)
        self.crf = CRF(len(labels), *allowed_moves(labels)) if has_crf else None

    def emissions(
        self, ids: Tensor, at: Tensor, seed: Tensor | None = None, documents: Tensor | None = None
    ) -> Tensor:
        """Tag scores (N, K) at the positions `at` (N,), counted through the whole of `ids` (B, L)."""
        hidden = self.encoder(ids, documents=documents, at=at, seed=seed)
        hidden = self.transform(hidden) if self.transform else hidden
        return self.classifier(ops.cast(dropout(hidden, self._head_dropout, fold(seed, 2)), "float32"))

    def losses(self, emissions: Tensor, tags: Tensor, is_unit: Tensor) -> Tensor:
        """(B,): the negative log-likelihood of each sentence's tags. Padding comes last."""
        if self.crf:
            return self.crf.training_losses(emissions, tags, is_unit)
        return ops.sum(ops.where(is_unit, ops.sparse_categorical_crossentropy(tags, emissions, True), 0.0), 1)

    @cached_property
    def emit(self) -> Emit:
        return position_function(self.emissions, named_weights(self), self.tokenizer.special.pad)

    def predictor(self) -> Predictor:
        """With the CRF's scores as they are now."""
        crf = self.crf and CrfScores(*(getattr(self.crf, name).numpy() for name in CrfScores._fields))
        return Predictor(self.tokenizer, self.settings, self.emit, crf)

    def save(self, folder: str, tensors: Tensors) -> None:
        settings = self.settings
        # A reader of version 1 tags words at their first tokens, each sentence alone.
        needs_version_2 = settings.context or settings.units == "tokens" or settings.pooling == "mean"
        head: dict[str, Any] = {
            VERSION_KEY: 2 if needs_version_2 else 1,
            "architectures": [f"{self.config.class_prefix}ForTokenClassification"],
            "classifier_dropout": self._head_dropout,
            "id2label": dict(enumerate(settings.labels)),
            "label2id": {label: number for number, label in enumerate(settings.labels)},
            "maskmill_max_length": settings.max_length,
            "maskmill_units": settings.units,
            "maskmill_context": settings.context,
            "maskmill_pooling": settings.pooling,
        }
        if self.digest:
            self.digest.save(folder)
        write_model(folder, self.config, self.tokenizer, tensors, head)

    @staticmethod
    def is_in(stored: StoredModel) -> bool:
        head = _head_of(stored)
        return (
            bool(head.id2label)
            and "classifier.weight" in stored.tensors
            and "Token" in (head.architectures or ["Token"])[0]
        )

    @staticmethod
    def load(stored: StoredModel) -> "TaggingModel":
        """One of ours, or a public token-classification model."""
        head, source = _head_of(stored), stored.source
        if not head.id2label or not TaggingModel.is_in(stored):
            raise InputError(
                f"{source} is not an entity tagger. Fine-tune it with `maskmill-train ner-train`."
            )
        numbers = list(map(str, range(len(head.id2label))))
        if head.id2label.keys() != set(numbers):
            raise InputError(
                f"{CONFIG} of {source}: id2label must number the labels from 0. Restore the file."
            )
        model = TaggingModel(
            stored.config,
            stored.tokenizer,
            [head.id2label[number] for number in numbers],
            "crf.transitions" in stored.tensors,
            head.maskmill_max_length or stored.config.max_length,
            units=head.maskmill_units,
            context=head.maskmill_context,
            pooling=head.maskmill_pooling,
        )
        stored.load_into(model)
        return model
