"""Finding how a tool counted its offsets, and converting them to code points.

A browser counts UTF-16 units, in which an emoji is two, and may have turned each CRLF into one character.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from maskmill.annotations.marks import Mark, MarkedText, cuts_a_word, is_outside


class Counting(NamedTuple):
    in_utf16: bool
    without_carriage_returns: bool

    def offsets(self, text: str) -> list[int]:
        """Returns the tool's offset of each code point, and then that of the text's end."""
        widths = (
            0
            if character == "\r" and self.without_carriage_returns
            else 1 + (self.in_utf16 and character > "\uffff")
            for character in text
        )
        return list(accumulate(widths, initial=0))


# Code points come first, and so win a tie.
_COUNTINGS = [Counting(False, False), Counting(True, False), Counting(False, True), Counting(True, True)]


def _converted(document: MarkedText, counting: Counting) -> list[Mark]:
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
    return bool(document.marks) and not document.words and ("\r" in text or max(text, default="") > "\uffff")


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
        ranks = [(own[:-1], whole, own) for own, whole in zip(misfits[number], in_whole_file, strict=True)]
        converted[number] = documents[number]._replace(marks=versions[ranks.index(min(ranks))])
    return converted
