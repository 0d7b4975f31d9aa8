"""The values of a row, and how closely each kind is read."""

import re
from typing import Literal, NamedTuple

from maskmill.annotators.patterns.phones import PHONE_WORD

_COLUMN_WORDS = (
    r"(?:names?|date|time|id|no|number|code|type|address|city|state|country|e?-?mail|phone|text|notes?"
    r"|comments?|title|status|total|amount|unnamed)"
)
_HAS_COLUMN_WORD = re.compile(rf"(?i)\b(?:{_COLUMN_WORDS}|of)\b")
_COLUMN_NAME = re.compile(rf"(?i)(?:\w+_|(?:first|last|full|user) ?)?{_COLUMN_WORDS}")
_SHORT_NUMBER = re.compile(r"-?(\d{1,4}|\d+\.\d+(e[-+]?\d+)?)")

Kind = Literal["text", "number", "name", "schema", "path", "binary", "other"]
"""
- text: any string. The tagger and the patterns read it.
- number: the digits of a long whole number. The patterns read it, and what is found elsewhere spreads to it.
- name: a key or a column's name. The patterns read it, and the tagger if it could be a full name.
- schema: what only the patterns read.
- path: the name of a file or a folder. The patterns read it, except those for URLs and phones.
- binary: bytes that are no text. They can't be read, and so are not copied.
- other: a small number, a fraction, a date or a truth value. It is copied.
"""


def is_column_name(cell: str) -> bool:
    """Returns whether a cell is a common name of a column, such as `email` or `patient_id`."""
    return bool(_COLUMN_NAME.fullmatch(cell))


class Value(NamedTuple):
    text: str
    field: str = ""  # The dotted name of the field that holds it.
    kind: Kind = "text"

    @property
    def is_for_tagger(self) -> bool:
        """A tagger would only guess at a short number, and would take most names of columns for people's."""
        if self.kind == "name":
            return " " in self.text.strip() and not _HAS_COLUMN_WORD.search(self.text)
        return self.kind == "text" and not _SHORT_NUMBER.fullmatch(self.text)

    @property
    def is_in_phone_field(self) -> bool:
        """True of `home_phone` and `phones.work`, but not of `call_id`."""
        words = self.field.replace("_", " ")
        return bool(PHONE_WORD.search(words)) and not re.search(r"(?i)(id|time|date|duration)$", words)
