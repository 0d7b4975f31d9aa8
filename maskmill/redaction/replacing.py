"""Puts placeholders or surrogates where a document is masked."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from maskmill.annotations.tags import Span
from maskmill.redaction.options import RedactOptions
from maskmill.redaction.spreading import folded
from maskmill.redaction.surrogates import Surrogates, read_key

Replacer = Callable[[str, str], str]
"""Takes the type and the text of a masked value of one document, and returns what takes its place."""


class Edit(NamedTuple):
    start: int
    end: int
    new_text: str


class Placeholders:
    """A `Replacer` that numbers the values of each type, as `[PER_1]`, in the order in which they come."""

    def __init__(self) -> None:
        self._counts = Counter[str]()
        self._by_value: dict[str, str] = {}

    def __call__(self, type: str, original: str) -> str:
        value = "".join(folded(original).split())
        if not any(map(str.isalpha, value)) and type in ("CARD", "PHONE"):
            value = "".join(filter(str.isdecimal, value))
        if value not in self._by_value:
            self._counts[type] += 1
            self._by_value[value] = f"[{type}_{self._counts[type]}]"
        return self._by_value[value]


def replacers(options: RedactOptions) -> Callable[[], Replacer]:
    """Returns a function that gives each new document its replacer."""
    if not options.key_file:
        return Placeholders
    surrogates = Surrogates(read_key(options.key_file))
    return lambda: surrogates


def make_edits(text: str, masks: Iterable[Span], replacer: Replacer) -> list[Edit]:
    return [Edit(start, end, replacer(type, text[start:end])) for type, start, end in masks]


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Returns the text with these edits, which are sorted and apart."""
    pieces = []
    position = 0
    for start, end, new_text in edits:
        pieces += [text[position:start], new_text]
        position = end
    return "".join([*pieces, text[position:]])
