"""A tagger's settings. config.json and export.json both store this one declaration."""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from maskmill.annotations.tags import label_types
from maskmill.words.subwords import Splitting

Pooling = Literal["first", "mean"]
"""Whether a word has the scores of its first token, or the mean of all its tokens' scores."""

Feature = Literal["case_ids", "shape_ids", "term_ids"]
"""The inputs that an encoder may take beside the token ids. See `features`."""


@dataclass(frozen=True)
class TaggerSettings:
    """How a tagger reads text, and what its scores stand for. The defaults are a public tagger's."""

    labels: list[str]
    max_length: Annotated[int, Meta(ge=3)]  # Tokens that the encoder sees at once.
    units: Splitting = "given"
    context: Annotated[int, Meta(ge=0)] = 0  # Sentences on either side that a sentence sees.
    pooling: Pooling = "first"
    architecture: str = "transformer"
    head: str = "softmax"
    longest_span: Annotated[int, Meta(ge=0)] = 0  # In words. Only the span head has a limit.
    features: tuple[Feature, ...] = ()
    # Words such as "Assoc.", after which a sentence doesn't end. Only model format 3 has any.
    non_final_words: tuple[str, ...] = ()
    abbreviations: bool = False  # Whether a defined abbreviation takes its long form's type.
    # The slope and intercept that calibrate the log-odds of an entity's probability. With None, an
    # entity's score is the lowest marginal probability among its words' tags.
    calibration: tuple[float, float] | None = None

    @property
    def types(self) -> list[str]:
        """The entity types, sorted."""
        return label_types(self.labels)

    @property
    def finds_nested(self) -> bool:
        """Whether its head scores spans, which may overlap, and not a tag for each word."""
        return self.longest_span > 0

    @property
    def model_version(self) -> int:
        """The oldest model format whose readers run this tagger correctly."""
        if any(
            [self.longest_span, self.features, self.non_final_words, self.abbreviations, self.calibration]
        ):
            return 3
        if self.context or self.units == "tokens" or self.pooling == "mean":
            return 2
        return 1

    @property
    def export_version(self) -> int:
        """The oldest export format whose readers run this tagger correctly."""
        return 2 if self.model_version > 2 else 1
