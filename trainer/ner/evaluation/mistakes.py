"""Sorting a tagger's mistakes into kinds."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from maskmill.annotations.tags import Span
from trainer.ner.evaluation.outcomes import Outcome, find_overlaps, outer_first

KINDS = {
    "missed": "missed",
    "spurious": "spurious",
    "wrong_type": "wrong type",
    "wrong_boundary": "wrong boundary",
}
"""The key of each kind in JSON, and its name in a report."""


class Mistake(NamedTuple):
    """A wrong prediction with the gold entities that it stands in for, or a gold entity with none."""

    kind: str
    span: Span  # The gold entity if it was missed, and else the prediction.
    gold: Sequence[Span]
    confidence: float  # How sure the tagger is of what it said here.


def find_mistakes(outcome: Outcome) -> Iterator[Mistake]:
    """Yields a mistake for each wrong prediction, and for each gold entity that none of those accounts for.

    An entity that was found is no part of any mistake, though with nesting it may overlap one.
    """
    scores = {entity.span: entity.score for entity in outcome.entities}
    wrong = scores.keys() - set(outcome.gold)
    not_found = set(outcome.gold) - scores.keys()
    overlaps = find_overlaps(wrong, not_found)
    missed = set(not_found)
    for span in outer_first(wrong):
        gold = overlaps.get(span, [])
        same_offsets = [other for other in gold if (other.start, other.end) == (span.start, span.end)]
        if same_offsets:
            mistake = Mistake("wrong_type", span, same_offsets, scores[span])
        else:
            mistake = Mistake("wrong_boundary" if gold else "spurious", span, gold, scores[span])
        missed.difference_update(mistake.gold)
        yield mistake
    for span in outer_first(missed):
        yield Mistake("missed", span, [span], outcome.prediction.confidence(span))
