"""Finding how a tool counted its offsets, and converting them to code points.

A browser counts UTF-16 units, in which an emoji is two, and may have turned each CRLF into one character.
Programs in Go, Rust and C count the bytes of UTF-8. Some tools end a span on its last character.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from maskmill.annotations.marks import Mark, MarkedText, cuts_a_word, is_misquoted, is_outside


class Counting(NamedTuple):
    encoding: str  # Whose units are counted.
    without_carriage_returns: bool = False

    def offsets(self, text: str) -> list[int]:
        """Returns the tool's offset of each code point, and then that of the text's end."""
        unit = len(" ".encode(self.encoding))
        widths = {
            character: len(character.encode(self.encoding, "replace")) // unit for character in set(text)
        }
        if self.without_carriage_returns:
            widths["\r"] = 0
        return list(accumulate(map(widths.__getitem__, text), initial=0))


UTF16 = Counting("utf-16-le")
_CODE_POINTS = Counting("utf-32-le")
_UTF8 = Counting("utf-8")
# The earlier wins a tie.
_COUNTINGS = [_CODE_POINTS, UTF16, Counting("utf-32-le", True), Counting("utf-16-le", True), _UTF8]


def _converted(document: MarkedText, counting: Counting) -> list[Mark]:
    if counting == _UTF8 and not any(mark.quote for mark in document.marks):
        counting = _CODE_POINTS  # Bytes are too rare to believe with no quote.
    offsets = counting.offsets(document.text)

    def convert(offset: int) -> int:
        if offset > offsets[-1]:
            return len(offsets)  # It stays outside the text.
        return bisect_right(offsets, offset) - 1

    return [mark._replace(start=convert(mark.start), end=convert(mark.end)) for mark in document.marks]


def _misfits(text: str, marks: Sequence[Mark]) -> list[int]:
    """Counts the signs that offsets are wrong, the strongest first. The last is too weak to decide alone."""
    wrong_quotes = outside = inside_words = ragged = 0
    for mark in marks:
        found = text[mark.start : mark.end]
        if mark.quote is not None:
            wrong_quotes += mark.quote.split() != found.split()
            ragged += mark.quote != found
        else:
            inside_words += cuts_a_word(text, mark)
            ragged += found != found.strip()
        outside += is_outside(text, mark)
    return [wrong_quotes, outside, inside_words, ragged]


def _is_ambiguous(document: MarkedText) -> bool:
    text = document.text
    if not document.marks or document.words:
        return False
    may_count_bytes = not text.isascii() and any(is_misquoted(text, mark) for mark in document.marks)
    return may_count_bytes or "\r" in text or max(text, default="") > "\uffff"


def in_code_points(documents: Sequence[MarkedText]) -> list[MarkedText]:
    """Returns the documents with offsets in code points.

    Each is counted in the way that best fits its quotes and words, and with a tie, best fits the whole file.
    """
    candidates = {
        number: [_converted(document, counting) for counting in _COUNTINGS]
        for number, document in enumerate(documents)
        if _is_ambiguous(document)
    }
    misfits = {
        number: [_misfits(documents[number].text, marks) for marks in versions]
        for number, versions in candidates.items()
    }
    in_whole_file = np.sum(list(misfits.values()), axis=0).tolist()  # (countings, signs)

    converted = list(documents)
    for number, versions in candidates.items():
        ranks = [
            (own[:-1], documents[number].in_utf16 and counting != UTF16, whole, own)
            for counting, own, whole in zip(_COUNTINGS, misfits[number], in_whole_file, strict=True)
        ]
        converted[number] = documents[number]._replace(marks=versions[ranks.index(min(ranks))])
    return converted


def with_exclusive_ends(documents: Sequence[MarkedText]) -> Sequence[MarkedText]:
    """Moves every end on by one, if the lengths of the quotes show that the ends are inclusive."""
    shortfalls = Counter(
        len(mark.quote) - (mark.end - mark.start) for each in documents for mark in each.marks if mark.quote
    )
    if shortfalls[1] <= shortfalls[0]:
        return documents
    return [
        each._replace(marks=[mark._replace(end=mark.end + 1) for mark in each.marks]) for each in documents
    ]
