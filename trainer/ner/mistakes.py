"""What kind each of a tagger's mistakes is."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.ner.predictor import Prediction

KINDS = ("missed", "spurious", "wrong_type", "wrong_boundary")


class Mistake(NamedTuple):
    kind: str
    passage: Passage
    gold: Sequence[Span]  # The entities that it concerns.
    predicted: Sequence[Span]
    confidence: float  # The tagger's, in its wrong tags.


def _overlapping(span: Span, others: Sequence[Span]) -> list[Span]:
    return [other for other in others if other.start < span.end and span.start < other.end]


def find_mistakes(passage: Passage, prediction: Prediction) -> Iterator[Mistake]:
    """One for each wrong prediction, and one for each entity that no prediction touches."""
    predicted = [entity.span for entity in prediction.entities]
    for span in sorted(set(predicted) - set(passage.spans)):
        gold = _overlapping(span, passage.spans)
        kind = "spurious" if not gold else "wrong_type" if gold[0][1:] == span[1:] else "wrong_boundary"
        yield Mistake(kind, passage, gold, [span], prediction.confidence(span))
    for span in sorted(set(passage.spans) - set(predicted)):
        if not _overlapping(span, predicted):
            yield Mistake("missed", passage, [span], [], prediction.confidence(span))
