"""Finding in a text the mentions that an LLM quotes from it. LLMs copy well, and count characters badly."""

import unicodedata
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import regex

from maskmill.annotations.marks import Mark, cuts_a_word
from maskmill.annotations.passage import Range
from maskmill.annotations.tags import Span
from maskmill.text.splitting import GRAPHEME, UNSPACED

_UNSEEN = regex.compile(r"[\s\p{Cf}\p{Cc}]")
_SPACED_LETTER = regex.compile(rf"(?V1)[[\p{{L}}\p{{N}}]--{UNSPACED.pattern}]")
_PLAIN_MARKS = str.maketrans("‘’“”‐–—", "''\"\"---")


class Quote(NamedTuple):
    text: str
    type: str


class _Folded:
    """A text without what a copy may change: Unicode forms, curly quotes, and spacing but between words."""

    def __init__(self, original: str) -> None:
        self.original = original
        self.text = ""
        self._starts: dict[int, int] = {}  # From the offset of each folded character to the original's.
        self._ends: dict[int, int] = {}
        previous = ""
        follows_space = False
        for match in GRAPHEME.finditer(original):
            character = _UNSEEN.sub("", unicodedata.normalize("NFKC", match[0])).translate(_PLAIN_MARKS)
            if not character:
                follows_space |= match[0].isspace()
                continue
            if follows_space and _SPACED_LETTER.match(previous) and _SPACED_LETTER.match(character):
                self.text += " "
            self._starts[len(self.text)] = match.start()
            self.text += character
            self._ends[len(self.text)] = match.end()
            previous = character
            follows_space = False

    def occurrences(self, quote: str) -> Iterator[Range]:
        """Yields, in order, each range of the original that folds to `quote` and cuts no word."""
        at = -1
        while quote and (at := self.text.find(quote, at + 1)) >= 0:
            if at in self._starts and at + len(quote) in self._ends:
                start = self._starts[at]
                end = self._ends[at + len(quote)]
                if not cuts_a_word(self.original, Mark("", start, end)):
                    yield start, end


def _candidates(text: str, quotes: Sequence[str]) -> dict[str, list[Range]]:
    """Returns where each folded quote could be.

    A quote that is listed as often as it occurs has all its places, so "York" is not found in "New York".
    """
    folded = _Folded(text)
    listed = Counter(quotes)
    claimed: set[int] = set()
    candidates = {}
    for quote in sorted(listed, key=len, reverse=True):
        ranges = [each for each in folded.occurrences(quote) if not claimed.issuperset(range(*each))]
        if len(ranges) <= listed[quote]:
            claimed.update(offset for each in ranges for offset in range(*each))
        candidates[quote] = ranges
    return candidates


class _Chain(NamedTuple):
    """Quotes that are placed from left to right, as a linked list from the last."""

    quote_number: int
    start: int
    end: int
    before: "_Chain | None"


def _place_in_order(candidates: Sequence[Sequence[Range]]) -> dict[int, Range]:
    """Returns a range for as many of the quotes as can stand in their order, each as early as it can be."""
    best = [_Chain(-1, 0, 0, None)]  # best[k] is the chain of k quotes that ends first.
    for quote_number, ranges in enumerate(candidates):
        for length in reversed(range(len(best))):
            first_free = bisect_left(ranges, (best[length].end, 0))
            if first_free == len(ranges):
                continue
            longer = _Chain(quote_number, *ranges[first_free], best[length])
            if length + 1 == len(best):
                best.append(longer)
            elif longer.end < best[length + 1].end:
                best[length + 1] = longer
    placed = {}
    chain = best[-1]
    while chain.before:
        placed[chain.quote_number] = (chain.start, chain.end)
        chain = chain.before
    return placed


def place_quotes(text: str, quotes: Sequence[Quote]) -> list[Span]:
    """Returns the spans of the quotes that can be placed, sorted, and none overlapping another.

    A quote that is out of order is placed only if the text leaves no choice.
    """
    folded = [_Folded(quote.text).text for quote in quotes]
    candidates = _candidates(text, folded)
    placed = _place_in_order([candidates[quote] for quote in folded])

    taken = {offset for each in placed.values() for offset in range(*each)}
    out_of_order = defaultdict[str, list[int]](list)
    for number, quote in enumerate(folded):
        if number not in placed:
            out_of_order[quote].append(number)
    for quote, numbers in out_of_order.items():
        free = [each for each in candidates[quote] if taken.isdisjoint(range(*each))]
        if len(free) > len(numbers):
            continue
        for number, each in zip(numbers, free, strict=False):
            if taken.isdisjoint(range(*each)):
                placed[number] = each
                taken.update(range(*each))
    spans = [Span(quotes[number].type, start, end) for number, (start, end) in placed.items()]
    return sorted(spans, key=lambda span: span.start)
