"""The flags that say how term lists are read."""

import re
from dataclasses import dataclass

from maskmill.base.errors import InputError
from maskmill.base.options import Options, option

WHOLE_LINE = "line"  # As in `name=line`: a line is one term, whatever delimiters it holds.
_ROLES = ("name", "synonyms", "id", "type")

GivenColumns = dict[str, list[str]]
"""The header or number of the columns that the user gave for each role. No column turns the role off."""


@dataclass(frozen=True)
class TermOptions(Options):
    term_columns: tuple[str, ...] = option(
        (),
        "a list's columns, by header or number: name=C,synonyms=C,id=C,type=C",
        metavar="ROLE=COLUMN",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        _parse_columns(self.term_columns)

    @property
    def columns(self) -> GivenColumns:
        return _parse_columns(self.term_columns)


def _parse_columns(values: tuple[str, ...]) -> GivenColumns:
    columns: GivenColumns = {}
    for value in values:
        for pair in re.split(r",(?=[^,]*=)", value.strip(", ")):
            role, equals, column = (part.strip() for part in pair.partition("="))
            if role not in _ROLES or not equals:
                raise InputError(
                    f"--term-columns has {pair!r}. Give any of name, synonyms, id and type, each with a "
                    "header or a number, as in --term-columns name=Country,id=2"
                )
            if columns.get(role) and role != "synonyms":
                raise InputError(f"--term-columns gives {role} twice. Only synonyms may be repeated.")
            columns.setdefault(role, []).extend([column] if column else [])
    return columns
