"""Spans as a labelling tool saved them, and whether their offsets fit the text."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import regex

from maskmill.text.splitting import UNSPACED


class Mark(NamedTuple):
    type: str
    start: int
    end: int
    quote: str | None = None  # What the tool says that the offsets cut out.
    dropped: str | None = None  # The reason, if it is not to be used.


class MarkedText(NamedTuple):
    place: str  # As in "line 7" or "task 12".
    text: str
    marks: Sequence[Mark]
    dropped: str | None = None  # The reason, if the whole text is not to be used.
    id: str | int | None = None


# Besides code points, tools count what JavaScript does, or a text whose line ends have since been changed.
_OTHER_WIDTHS: list[Callable[[str], list[int]]] = [
    lambda text: [1 + (character > "\uffff") for character in text],
    lambda text: [int(character != "\r") for character in text],
]
# Korean, Arabic and Hebrew have blanks, but write particles onto names.
_WITHIN_WORD = regex.compile(
    rf"(?V1)(?<=(?P<letter>[[\p{{L}}\p{{N}}]--[\p{{Hangul}}\p{{Arabic}}\p{{Hebrew}}{UNSPACED.pattern}]])\p{{M}}*)"
    r"(?&letter)"
)


def in_code_points(text: str, marks: Sequence[Mark]) -> Sequence[Mark]:
    """The marks, counted in whichever way makes most of them cut out their quotes."""

    def recounted(widths: list[int]) -> list[Mark]:
        offsets = list(accumulate(widths, initial=0))
        if max(mark.end for mark in marks) > offsets[-1]:
            return list(marks)
        return [
            m._replace(start=bisect_right(offsets, m.start) - 1, end=bisect_right(offsets, m.end) - 1)
            for m in marks
        ]

    def misses(some: Sequence[Mark]) -> list[int]:
        """The second count, which takes blanks for text, settles a tie."""
        pairs = [(mark.quote, text[mark.start : mark.end]) for mark in some if mark.quote is not None]
        return [sum(a.split() != b.split() for a, b in pairs), sum(a != b for a, b in pairs)]

    if not any(misses(marks)):
        return marks
    return min([marks, *(recounted(widths(text)) for widths in _OTHER_WIDTHS)], key=misses)


def is_misquoted(text: str, mark: Mark) -> bool:
    """Tools rewrite the blanks, line breaks and quotation marks in a quote, so those don't count."""
    if mark.quote is None:
        return False
    quoted, found = (regex.sub(r"\\n|[\W_]", "", some) for some in (mark.quote, text[mark.start : mark.end]))
    return quoted != found


def cuts_a_word(text: str, mark: Mark) -> bool:
    return any(_WITHIN_WORD.match(text, at) for at in (mark.start, mark.end))
