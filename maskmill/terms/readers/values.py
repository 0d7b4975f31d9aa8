"""What the values of a column say that it holds."""

import re
from collections.abc import Sequence
from math import sqrt

from maskmill.terms.concepts import type_key

_COMMON_TYPE = re.compile(
    r"(per|person|people|loc|location|place|gpe|city|country|org|organi[sz]ation|company|misc|product|brand"
    r"|event|facility|date|drug|medication|chemical|disease|disorder|condition|symptom|procedure|anatomy"
    r"|gene|protein|species|organism|animal|food|skill|language)s?"
)
_FEW_ROWS = 5
_MANY_REPEATS = 5  # Rows for each distinct value.


def are_common_types(values: Sequence[str]) -> bool:
    """Return whether at least half of the distinct values are well-known names of types."""
    distinct = {type_key(value) for value in set(values)}
    return 2 * sum(bool(_COMMON_TYPE.fullmatch(value)) for value in distinct) >= len(distinct) > 0


def repeat_often(values: Sequence[str]) -> bool:
    return len(values) >= _MANY_REPEATS * len(set(values))


def are_types(values: Sequence[str]) -> bool:
    """Return whether values are well-known types, or are few beside the rows and not numbers or codes."""
    distinct = set(values)
    if len(distinct) > max(_FEW_ROWS, 1.5 * sqrt(len(values))):
        return False
    if are_common_types(values):
        return True
    if not all(any(map(str.isalpha, value)) for value in distinct):
        return False
    if any(map(is_code, distinct)):
        return repeat_often(values)
    return len({type_key(value) for value in distinct}) <= min(len(values) - 1, 1.5 * sqrt(len(values)))


def are_types_by_shape(values: Sequence[str], terms: Sequence[str]) -> bool:
    """Return whether, in a list too short for types to repeat, these look more like types than the terms."""

    def shape(column: Sequence[str]) -> tuple[bool, bool]:
        are_words = all(value[:1].isupper() and " " not in value for value in column)
        return are_words, are_words and all(map(str.isupper, column))

    return len(values) <= _FEW_ROWS and shape(values) > shape(terms) and not any(map(str.isdigit, values))


def is_code(value: str) -> bool:
    """Return whether a value is like `D0042` or `VL`."""
    return " " not in value and (any(map(str.isdigit, value)) or (value.isupper() and 1 < len(value) <= 3))


def are_ids(values: Sequence[str]) -> bool:
    """Return whether values are numbered in a few series, as `D1` and `MESH:C7` are, and `TP53` is not."""
    series = set()
    for value in values:
        if not (numbered := re.fullmatch(r"([^\s\d.]*|http\S+?)(\d[\w.-]*)", value)):
            return False
        series.add(numbered[1])
    are_quantities = "" in series and (len(set(values)) < len(values) or any("." in each for each in values))
    return len(series) <= 1 + sqrt(len(values)) and not are_quantities


def are_inverted_names(rows: Sequence[Sequence[str]]) -> bool:
    """Return whether rows that were split at commas are names such as "Finch, Orla"."""
    return all(
        not part[:1].islower() and (not is_code(part) or first.isupper())
        for first, *rest in rows
        for part in rest
    )
