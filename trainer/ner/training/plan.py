"""The training plan: every setting of a run, resolved once."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from maskmill.annotations.tags import iob2_labels
from maskmill.base.errors import InputError
from maskmill.base.options import setting_names
from maskmill.base.terminal import log
from maskmill.tagging.settings import Pooling, TaggerSettings
from maskmill.text.sentences import RulesVersion
from maskmill.words.subwords import Splitting
from trainer.models.folder import StoredModel
from trainer.ner.model.architectures import ARCHITECTURES, load_tagger
from trainer.ner.model.heads import HEADS
from trainer.ner.model.stored_tagger import is_tagger, read_settings
from trainer.ner.model.tagging_model import TaggingModel
from trainer.ner.training.options import NerOptions
from trainer.training.options import TrainingOptions

_FEWEST_DOCUMENTS = 3  # A token that occurs in fewer keeps its embedding. See `rare_tokens`.

# What a tagger passes on to the run that continues it.
_INHERITED = ("head", "pooling", "context", "max_length", "units")

# The values that were in effect in runs whose record lacks them.
_BEFORE_RECORDED: dict[str, Any] = {
    "units": "given",
    "rules_version": 1,
    "fewest_documents": 1,
    "token_dropout": 0.0,
    "embedding_rate_factor": 1.0,
    "pooling": "first",
    "no_shapes": True,
    "fresh_head": True,
    "rehearses": False,
    "splits_across_sources": False,
}


@dataclass(frozen=True, kw_only=True)
class TrainingPlan:
    """Each setting is the flag's, else the resumed run's, else the old tagger's, else the default.

    run.json records it. docs/ner.md explains the settings, and the defaults that depend on the model.
    """

    architecture: str
    head: str = "crf"
    fresh_head: bool = False
    rehearses: bool = True  # Whether a tagger that is continued is also trained on its old text.
    splits_across_sources: bool = True  # Whether the dev split heeds the text that files share.
    no_shapes: bool = False
    pooling: Pooling
    context: int = 0
    max_length: int = 256
    rules_version: RulesVersion = 2
    units: Splitting | None = None  # None until the data has decided.

    epochs: int | None = None  # Likewise.
    weights: list[float] = field(default_factory=list)
    learning_rate: float
    head_rate_factor: float
    embedding_rate_factor: float = 1.0
    fewest_documents: int = _FEWEST_DOCUMENTS
    dropout: float | None = None  # None leaves the model's own.
    token_dropout: float

    @property
    def sees_layout(self) -> bool:
        return self.rules_version > 1

    def training_options(self, given: TrainingOptions) -> TrainingOptions:
        """Returns the options with those filled in whose default depends on the model."""
        return replace(given, learning_rate=self.learning_rate, dropout=self.dropout)

    def flags(self) -> dict[str, Any]:
        """Returns the settings that have a flag of their own, for the model card."""
        return {name: value for name, value in asdict(self).items() if name in setting_names([NerOptions])}


def _migrated(recorded: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings of a run from any release under today's names."""
    head = NerOptions(nested=recorded.get("nested", False), no_crf=recorded.get("no_crf", False)).asked_head
    return _BEFORE_RECORDED | ({"head": head} if head else {}) | dict(recorded)


def _given(options: NerOptions, training: TrainingOptions) -> dict[str, Any]:
    """Returns the settings whose flags were given."""
    values = asdict(options) | {"learning_rate": training.learning_rate, "dropout": training.dropout}
    values |= {"head": options.asked_head, "weights": list(options.weights) or None}
    return {name: value for name, value in values.items() if value is not None and value is not False}


def _architecture(start: StoredModel, asked: str | None) -> str:
    """Returns the architecture that was asked for, or else that of --model."""
    name = asked or start.architecture
    if name not in ARCHITECTURES:
        known = ", ".join(ARCHITECTURES)
        raise InputError(f"There is no architecture {name!r}. Give as --architecture one of: {known}.")
    if ARCHITECTURES[name].is_transformer:
        start.require_transformer()
    return name


def _tagger_to_continue(start: StoredModel, asked: Mapping[str, Any]) -> TaggerSettings | None:
    """Returns the settings of --model, if it is a tagger whose head can be kept."""
    if asked.get("fresh_head") or not is_tagger(start):
        return None
    old = read_settings(start)
    if asked["architecture"] != old.architecture:
        log.warning(f"{start.source} is a {old.architecture} tagger, so only its embeddings are kept.")
        return None
    if asked.get("head", old.head) != old.head:
        log.warning(f"{start.source} has a {old.head} head, so only its encoder is kept.")
        return None
    if "O" not in old.labels or not set(old.labels) <= set(iob2_labels(old.types)):
        log.warning(f"The labels of {start.source} are not in IOB2, so only its encoder is kept.")
        return None
    log.info(f"Continuing from the tagger {start.source}, which knows {', '.join(old.types)}.")
    return old


def plan_training(
    start: StoredModel, options: NerOptions, training: TrainingOptions, resumed: Mapping[str, Any] | None
) -> tuple[TrainingPlan, TaggingModel | None]:
    """Returns the plan, and the tagger that it continues, if any."""
    values = (_migrated(resumed) if resumed else {}) | _given(options, training)
    values["architecture"] = _architecture(start, values.get("architecture"))
    old = _tagger_to_continue(start, values)
    if old:
        values = {name: getattr(old, name) for name in _INHERITED} | values

    head = HEADS.get(values.get("head", TrainingPlan.head))
    if head is None:
        raise InputError(f"There is no head {values['head']!r}. Give as --head one of: {', '.join(HEADS)}.")
    values = ARCHITECTURES[values["architecture"]].default_settings(start, head) | values
    names = {each.name for each in fields(TrainingPlan)}
    plan = TrainingPlan(**{name: value for name, value in values.items() if name in names})
    return plan, load_tagger(start) if old else None
