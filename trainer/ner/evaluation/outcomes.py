"""Gold and predicted entities side by side, without those that can't be judged."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.tagging.entity import Entity, Prediction

ScoredTypes = Sequence[Collection[str] | None] | None
"""For each passage, the types that are scored there. None stands for all types, at either level."""


class Outcome(NamedTuple):
    """What a tagger found in one passage, and what it should have found."""

    passage: Passage
    prediction: Prediction
    gold: Sequence[Span]  # The passage's spans that are scored.
    entities: Sequence[Entity]  # The prediction's entities that are scored.

    @property
    def predicted(self) -> list[Span]:
        return [entity.span for entity in self.entities]

    def with_min_score(self, min_score: float) -> "Outcome":
        """Returns the outcome without the entities that score less than `min_score`."""
        return self._replace(entities=[entity for entity in self.entities if entity.score >= min_score])


def outer_first(spans: Iterable[Span]) -> list[Span]:
    """Returns the spans sorted by their start, with the longer first."""
    return sorted(spans, key=lambda span: (span.start, -span.end, span.type))


def find_overlaps(spans: Iterable[Span], others: Iterable[Span]) -> dict[Span, list[Span]]:
    """Returns, for each of `spans` that overlaps any of `others`, those others in order of their start.

    It is one sweep from left to right, so the cost follows the number of overlapping pairs.
    """
    events = [(span, False) for span in set(spans)] + [(other, True) for other in outer_first(others)]
    events.sort(key=lambda event: event[0].start)
    overlaps: dict[Span, list[Span]] = defaultdict(list)
    open_spans: list[Span] = []
    open_others: list[Span] = []
    for current, is_other in events:
        if is_other:
            open_spans = [span for span in open_spans if span.end > current.start]
            for span in open_spans:
                overlaps[span].append(current)
            open_others.append(current)
        else:
            open_others = [other for other in open_others if other.end > current.start]
            for other in open_others:
                overlaps[current].append(other)
            open_spans.append(current)
    return dict(overlaps)


def find_inner(spans: Iterable[Span]) -> Iterator[Span]:
    """Yields the spans that lie inside a longer one."""
    furthest = Span("", 0, 0)  # Of the spans so far, the first to reach furthest.
    for span in outer_first(spans):
        if span.end > furthest.end:
            furthest = span
        elif (span.start, span.end) != (furthest.start, furthest.end):
            yield span


def _outcome(passage: Passage, prediction: Prediction, types: Collection[str] | None) -> Outcome:
    gold = [span for span in passage.spans if types is None or span.type in types]
    entities = [entity for entity in prediction.entities if types is None or entity.type in types]
    if passage.unknown:
        predicted = [entity.span for entity in entities]
        unknown = [Span("", start, end) for start, end in passage.unknown]
        # A prediction that also touches a gold entity is known to be wrong, and so it stays.
        left_out = find_overlaps(predicted, unknown).keys() - find_overlaps(predicted, passage.spans).keys()
        entities = [entity for entity in entities if entity.span not in left_out]
    return Outcome(passage, prediction, gold, entities)


def find_outcomes(
    passages: Sequence[Passage], predictions: Sequence[Prediction], types: ScoredTypes = None
) -> list[Outcome]:
    """Returns each passage's outcome, without unscored types and predictions where labels are unknown."""
    if types is None:
        types = [None] * len(passages)
    return [_outcome(*row) for row in zip(passages, predictions, types, strict=True)]
