"""Spans as a labelling tool saved them, and whether their offsets fit the text."""

from collections.abc import Sequence
from typing import NamedTuple

import regex

from maskmill.text.splitting import UNSPACED

# Korean, Arabic and Hebrew have spaces, but write particles onto names.
_WITHIN_WORD = regex.compile(
    rf"(?V1)(?<=(?P<letter>[[\p{{L}}\p{{N}}]--[\p{{Hangul}}\p{{Arabic}}\p{{Hebrew}}{UNSPACED.pattern}]])\p{{M}}*)"
    r"(?&letter)"
)


class Mark(NamedTuple):
    """A span that has not been checked yet."""

    type: str
    start: int
    end: int
    quote: str | None = None  # What the tool says that the offsets cut out.
    dropped: str | None = None  # The reason, if it is not to be used.
    concept: str | None = None  # Its id in some vocabulary.


class MarkedText(NamedTuple):
    place: str  # As in "line 7" or "task 12".
    text: str
    marks: Sequence[Mark]
    dropped: str | None = None  # The reason, if the whole text is not to be used.
    id: str | int | None = None
    words: Sequence[str] = ()  # The file's own, if it has any. `text` is then made by `join_words`.
    document: object = None  # Neighbouring texts with the same value, other than None, are one document.
    labelled_by: str | None = None  # As in `Passage`.
    is_correction: bool = False
    covers: frozenset[str] | None = None  # The types that its row says it labels completely.
    in_utf16: bool = False  # Whether its offsets are known to count UTF-16 units.


class MarkedFile(NamedTuple):
    form: str
    texts: Sequence[MarkedText]


def is_outside(text: str, mark: Mark) -> bool:
    return not 0 <= mark.start <= mark.end <= len(text)


def is_misquoted(text: str, mark: Mark) -> bool:
    """Tools rewrite the whitespace and quotation marks in a quote, so those don't count."""
    if mark.quote is None:
        return False
    quoted, found = (regex.sub(r"\\n|[\W_]", "", each) for each in (mark.quote, text[mark.start : mark.end]))
    return quoted != found


def cuts_a_word(text: str, mark: Mark) -> bool:
    return any(_WITHIN_WORD.match(text, offset) for offset in (mark.start, mark.end))
