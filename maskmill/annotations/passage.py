"""Annotated text in memory: a document is a list of passages, and a passage has spans."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from maskmill.annotations.tags import Span, covering
from maskmill.text.splitting import join_words

Range = tuple[int, int]
"""The offset of a first character, and one past the last."""


class Passage(NamedTuple):
    """Raw text of any length, or one sentence of a file that is already split into words."""

    text: str
    # Every known entity, in characters. They may nest, cross, or give one range two types. They are sorted
    # by start, then the longer first, and then in the order of the file.
    spans: Sequence[Span] = ()
    words: Sequence[str] = ()  # The file's own words, if it has any.
    place: str = ""  # Where it is in its file, as in "line 7".
    # Where the labels are not known, so that the text is neither trained on as O nor scored. The ranges are
    # sorted, and overlap neither each other nor a span.
    unknown: Sequence[Range] = ()
    id: str | int | None = None  # The user's own id of the document.
    labelled_by: str | None = None  # The model that wrote the spans, while no person has accepted them.
    is_correction: bool = False  # A person checked it in a review, so it replaces its original.
    concepts: Mapping[Span, str] = {}  # The ids of the spans that have one, as the file writes them.

    @staticmethod
    def of_words(words: Sequence[str], spans: Sequence[Span] = (), place: str = "") -> "Passage":
        """Returns the passage made by joining `words`. Here `spans` are counted in words."""
        text, starts, ends = join_words(words)
        in_characters = tuple(Span(span.type, starts[span.start], ends[span.end - 1]) for span in spans)
        return Passage(text, in_characters, words, place)

    def in_words(self, spans: Sequence[Span]) -> list[Span]:
        """Converts flat spans of characters to spans of the file's words that they touch."""
        _, starts, ends = join_words(self.words)
        return covering(spans, starts, ends)

    def flat(self) -> "Passage":
        """Returns the passage without the spans that one tag for each word can't express.

        What a dropped span covers outside the remaining ones becomes unknown.
        """
        conflicts = dict(find_conflicts(self.spans))
        if not conflicts:
            return self
        kept = [span for span in self.spans if span not in conflicts]
        dropped = [(span.start, span.end) for span in conflicts]
        return self._replace(spans=kept, unknown=outside_spans([*self.unknown, *dropped], kept))


Documents = Sequence[Sequence[Passage]]


def find_conflicts(spans: Iterable[Span]) -> Iterator[tuple[Span, str]]:
    """Yields the sorted spans that a flat tagger must drop, each with "nested" or "overlapping".

    Of two spans that overlap, the first to start stays, or else the longer.
    """
    kept_end = 0
    for span in spans:
        if span.start >= kept_end:
            kept_end = span.end
        else:
            yield span, "nested" if span.end <= kept_end else "overlapping"


def outside_spans(ranges: Sequence[Range], spans: Sequence[Span]) -> Sequence[Range]:
    """Returns what the ranges cover and no span does, as sorted ranges that don't overlap."""
    if not ranges:
        return ()
    # Each event is an offset, with the change there in the number of open ranges and of open spans.
    events = [event for start, end in ranges for event in ((start, 1, 0), (end, -1, 0))]
    events += [event for _, start, end in spans for event in ((start, 0, 1), (end, 0, -1))]
    uncovered: list[Range] = []
    previous = open_ranges = open_spans = 0
    for offset, range_change, span_change in sorted(events):
        if offset > previous and open_ranges and not open_spans:
            continues_last = uncovered and uncovered[-1][1] == previous
            start = uncovered.pop()[0] if continues_last else previous
            uncovered.append((start, offset))
        previous = offset
        open_ranges += range_change
        open_spans += span_change
    return tuple(uncovered)
