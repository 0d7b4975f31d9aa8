"""A tagger's settings. config.json and export.json both store this one declaration."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from maskmill.annotations.renaming import Renaming
from maskmill.annotations.tags import label_types
from maskmill.text.sentences import Break, RulesVersion, SentenceRules
from maskmill.words.subwords import Splitting

Pooling = Literal["first", "mean"]
"""Whether a word has the scores of its first token, or the mean of all its tokens' scores."""

Feature = Literal["case_ids", "shape_ids", "gap_ids", "term_ids"]
"""The inputs that an encoder may take beside the token ids. See `features`."""

Crossings = dict[Break, tuple[str, ...]]
"""The breaks that a tagger's training sentences hold, each with the types whose entities may cross it."""


def rename_crossings(crossings: Crossings, renaming: Renaming) -> Crossings:
    return {kind: tuple(renaming.types(types)) for kind, types in crossings.items()}


@dataclass(frozen=True)
class Convolutions:
    """The shape of a convolutional tagger. Each layer sees a word, and the two that are a dilation away."""

    width: Annotated[int, Meta(ge=1)]
    dilations: tuple[Annotated[int, Meta(ge=1)], ...]

    @property
    def reach(self) -> int:
        """The words on either side that a word's scores depend on."""
        return sum(self.dilations)


@dataclass(frozen=True)
class TaggerSettings:
    """How a tagger reads text, and what its scores stand for.

    A default is what a folder means that lacks the key, as a public tagger's or an older format's does. So
    no default here may change: a new tagger gets its values from training.
    """

    labels: list[str]
    max_length: Annotated[int, Meta(ge=3)]  # Tokens that the encoder sees at once.
    units: Splitting = "given"
    context: Annotated[int, Meta(ge=0)] = 0  # Sentences on either side that a sentence sees.
    pooling: Pooling = "first"
    architecture: str = "transformer"
    convolutions: Convolutions | None = None  # Only a CNN has them.
    head: str = "softmax"
    longest_span: Annotated[int, Meta(ge=0)] = 0  # In words. Only the span head has a limit.
    span_threshold: Annotated[float, Meta(gt=0, lt=1)] = 0.35  # The probability above which it keeps a span.
    features: tuple[Feature, ...] = ()
    rules_version: RulesVersion = 1  # Of `SentenceRules`.
    crossings: Crossings = field(default_factory=dict)
    # Words such as "Assoc.", after which a sentence doesn't end. Only model format 3 has any.
    non_final_words: tuple[str, ...] = ()
    abbreviations: bool = False  # Whether a defined abbreviation takes its long form's type.
    # The slope and intercept that calibrate the log-odds of an entity's probability. With None, an
    # entity's score is the lowest marginal probability among its words' tags.
    calibration: tuple[float, float] | None = None
    # The types that each of its sources labelled, for continuing.
    label_sets: tuple[tuple[str, ...], ...] = ()

    @property
    def types(self) -> list[str]:
        """The entity types, sorted."""
        return label_types(self.labels)

    @property
    def finds_nested(self) -> bool:
        """Whether its head scores spans, which may overlap, and not a tag for each word."""
        return self.longest_span > 0

    @property
    def sentence_rules(self) -> SentenceRules:
        return SentenceRules(self.rules_version, self.crossings, frozenset(self.non_final_words))
