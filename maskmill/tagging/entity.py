"""What a tagger finds in a text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from maskmill.annotations.tags import Span
from maskmill.words.spans import SpanArray
from maskmill.words.tokenization import TokenizedText


@dataclass(frozen=True)
class Entity:
    """An entity in a text. `text` is the input's `[start:end]`, counted in code points.

    `score`, from 0 to 1, is the tagger's confidence. `long_form` is None, except on an abbreviation that its
    document defines. An export that links gives `concept`, an id or None, with `concept_name` and
    `concept_score`.
    """

    type: str
    text: str
    start: int
    end: int
    score: float

    # These are not fields, so that the rows of other entities have no such keys.
    long_form = cast("str | None", None)
    concept = cast("str | None", None)
    concept_name = cast("str | None", None)
    concept_score = cast("float | None", None)

    @property
    def span(self) -> Span:
        return Span(self.type, self.start, self.end)

    def to_dict(self) -> dict[str, Any]:
        """Returns the entity as the commands write it."""
        return dict(vars(self))


@dataclass(frozen=True)
class Abbreviation(Entity):
    long_form: str = ""


@dataclass(frozen=True)
class LinkedEntity(Entity):
    concept: str | None = None
    concept_name: str | None = None
    concept_score: float = 0


@dataclass(frozen=True)
class LinkedAbbreviation(LinkedEntity, Abbreviation):
    pass


def with_concept(entity: Entity, id: str | None, name: str | None, score: float) -> LinkedEntity:
    kind = LinkedAbbreviation if isinstance(entity, Abbreviation) else LinkedEntity
    return kind(**vars(entity), concept=id, concept_name=name, concept_score=score)


def make_entities(
    text: TokenizedText, spans: SpanArray, types: Sequence[str], scores: np.ndarray
) -> list[list[Entity]]:
    """Returns the entities of each passage, given sorted spans of the text's words and their scores."""
    starts = text.char_start[spans.start]
    ends = text.char_end[spans.end - 1]
    offsets = text.passage_starts[text.passage_starts.searchsorted(starts, "right") - 1]
    columns = spans.type, starts, ends, offsets, scores
    entities = [
        Entity(types[type], text.text[start:end], start - offset, end - offset, round(score, 4))
        for type, start, end, offset, score in zip(*(column.tolist() for column in columns), strict=True)
    ]
    return [entities[first:end] for first, end in pairwise(starts.searchsorted(text.passage_starts).tolist())]


class Prediction(NamedTuple):
    """The entities of one passage, and the probabilities behind them."""

    entities: list[Entity]
    char_start: np.ndarray  # (words,)
    char_end: np.ndarray  # (words,)
    marginals: np.ndarray  # (words, labels)
    word_confidence: np.ndarray  # (words,): the marginal probability of each word's predicted tag
    entity_probability: np.ndarray  # (words,): the probability that each word is in an entity of any type

    def confidence(self, span: Span) -> float:
        """Returns the lowest confidence among the words that a span of characters touches."""
        first_word, last_word = np.searchsorted(self.char_end, [span.start + 1, span.end])
        return float(self.word_confidence[first_word : last_word + 1].min(initial=1))
