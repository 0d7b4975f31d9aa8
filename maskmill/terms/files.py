"""Reading term lists: a type and a term on each row of a TSV or CSV file, or spaCy's EntityRuler patterns."""

import csv
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

from maskmill.annotations.spelling import clean_type
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.corpus.decoding import check_encoding
from maskmill.corpus.input_file import open_input
from maskmill.corpus.problems import BadRow, good_rows, located
from maskmill.terms.keys import normalize
from maskmill.terms.term_list import TermList

_DELIMITERS = "\t,;|"
_TYPE_HEADER = re.compile(
    r"(entity|ner|semantic|term)?[ _-]?(type|label|class|category|tag)s?", re.IGNORECASE
)
_TERM_HEADER = re.compile(
    r"(entity[ _-]?)?(term|pattern|name|text|phrase|word|mention|synonym|string|value)s?|entity",
    re.IGNORECASE,
)
_HEADER_ADVICE = "name the columns in a first row, as `type` and `term`"
_LITERAL_ATTRIBUTES = ("LOWER", "TEXT", "ORTH")  # Of a token in an EntityRuler pattern.

Row = tuple[int, list[str]]
"""A line number and the cells of that row."""


def read_terms(paths: Iterable[str], encoding: str | None = None) -> TermList:
    """Return the terms of all these files as one list."""
    check_encoding(encoding)
    terms_by_type = defaultdict[str, list[str]](list)
    for path in paths:
        in_file = _read_file(path, encoding)
        count = sum(map(len, in_file.values()))
        log.info(f"{path}: {count:,} terms of {len(in_file):,} types, such as {min(in_file)}.")
        for type, terms in in_file.items():
            terms_by_type[clean_type(type)] += terms
    return TermList.from_terms(terms_by_type)


def _read_file(path: str, encoding: str | None) -> dict[str, list[str]]:
    """Return the terms of each type in one file."""
    terms_by_type = defaultdict(list)
    try:
        with located(path), open_input(path, encoding) as file:
            head = file.head_text
            lines = (line for *_, line in good_rows(file.whole_lines()))
            if re.match(r'\s*(\[\s*)?\{\s*"', head):
                entries = _read_patterns(lines, path)
            else:
                entries = _read_table(lines, _find_delimiter(head), path)
            for type, term in entries:
                if term.isascii() or normalize([term])[0]:
                    terms_by_type[type].append(term)
    except OSError as error:
        raise InputError(f"Can't read the term list {path}: {error.strerror or 'no such file'}.") from None
    if not terms_by_type:
        raise InputError(f"{path} has no terms. Put a type and a term on each row, with a tab between them.")
    return terms_by_type


def _read_patterns(lines: Iterable[str], path: str) -> Iterator[tuple[str, str]]:
    """Yield the type and the term of each EntityRuler pattern that spells out a phrase."""
    skipped = []
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            row = json.loads(line)
            type = row["label"].strip()
            term = _phrase_of(row["pattern"])
        except (ValueError, LookupError, TypeError, AttributeError):
            type = ""
        if not type:
            raise BadRow(
                number, 'each line should be an object such as {"label": "Drug", "pattern": "aspirin"}'
            )
        if term:
            yield type, term
        else:
            skipped.append(number)
    if skipped:
        log.warning(
            f"{path}: skipped {len(skipped):,} patterns that are not plain phrases, the first on line "
            f"{skipped[0]}. Write them out as strings."
        )


def _phrase_of(pattern: str | list[dict[str, Any]]) -> str | None:
    """Return the phrase that a pattern matches, or None if it has operators or linguistic attributes."""
    if isinstance(pattern, str):
        return pattern
    words = []
    for token in pattern:
        if len(token) != 1:
            return None
        ((attribute, word),) = token.items()
        if attribute.upper() not in _LITERAL_ATTRIBUTES or not isinstance(word, str):
            return None
        words.append(word)
    return " ".join(words)


def _find_delimiter(head: str) -> str:
    """Return the delimiter that occurs on the most lines."""
    lines = [line for line in head.split("\n", 1000)[:1000] if not line.startswith(("#", "sep="))]
    return max(_DELIMITERS, key=lambda delimiter: sum(delimiter in line for line in lines))


def _read_rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    """Yield the rows that hold data, without whitespace around cells or empty cells at the end."""
    for number, line in enumerate(lines, 1):
        cells = line.split(delimiter)
        if '"' in line:
            try:
                cells = next(
                    csv.reader([line.strip()], delimiter=delimiter, skipinitialspace=True, strict=True)
                )
            except csv.Error:
                # TSV files are seldom quoted, so there a stray quote is a part of the term.
                if delimiter != "\t":
                    raise BadRow(
                        number, 'a quote is not closed. Keep a term on one line, and write " as ""'
                    ) from None
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        is_comment = line.startswith("# ") or (line.startswith("#") and len(cells) == 1)
        if cells and not is_comment:
            yield number, cells


def _read_table(lines: Iterable[str], delimiter: str, path: str) -> Iterator[tuple[str, str]]:
    """Yield the type and the term of each row."""
    rows = _read_rows(lines, delimiter)
    first_rows = list(islice(rows, 1000))
    for position, (_, header) in enumerate(first_rows[:10]):
        # A title may stand above the header. Below rows of its own width, "Class, Pattern" is an entry.
        follows_entries = sum(len(cells) == len(header) for _, cells in first_rows[:position]) > 1
        if (columns := _named_columns(header)) and not follows_entries:
            del first_rows[: position + 1]
            width = len(header)
            break
    else:
        header = []
        columns = _guess_columns([cells for _, cells in first_rows if len(cells) == 2], path)
        width = 2

    type_column, term_column = columns
    for number, cells in chain(first_rows, rows):
        if len(cells) > width:
            reason = f"{len(cells)} cells where {width} were expected. Quote a term that holds {delimiter!r}"
            raise BadRow(number, f"{reason}, or {_HEADER_ADVICE}")
        if len(cells) <= max(columns) or not cells[type_column] or not cells[term_column]:
            raise BadRow(number, "a row needs both a type and a term, with a tab or a comma between them")
        if cells != header:  # Files that were joined repeat it.
            yield cells[type_column], cells[term_column]


def _named_columns(cells: list[str]) -> tuple[int, int] | None:
    """Return the columns of the type and of the term, if this row is a header that names them."""
    type_columns = [column for column, cell in enumerate(cells) if _TYPE_HEADER.fullmatch(cell)]
    term_columns = [column for column, cell in enumerate(cells) if _TERM_HEADER.fullmatch(cell)]
    if not type_columns and len(term_columns) > 1:  # As in "word, entity".
        type_columns = [column for column in term_columns if cells[column].lower() == "entity"]
        term_columns = [column for column in term_columns if column not in type_columns]
    return (type_columns[0], term_columns[0]) if type_columns and term_columns else None


def _guess_columns(rows: list[list[str]], path: str) -> tuple[int, int]:
    """Return the columns of the type and of the term. Types repeat, and look like `Drug` or `DRUG`."""
    if not rows:
        return 0, 1
    left, right = (_type_evidence(column) for column in zip(*rows, strict=True))
    if left == right:
        log.warning(f"{path}: taking the first column for the types. If that is wrong, {_HEADER_ADVICE}.")
    type_column = 0 if left >= right else 1
    types = [cells[type_column] for cells in rows]
    if types.count(types[0]) == 1 and len(rows) >= 5 * len(set(types)):
        log.warning(
            f"{path}: only the first row has the type {types[0]!r}. If it is a header, {_HEADER_ADVICE}."
        )
    return type_column, 1 - type_column


def _type_evidence(column: tuple[str, ...]) -> tuple[int, bool, int, bool]:
    """Return signs that a column holds types, the strongest first."""
    distinct = set(column)
    repetition = round(len(column) / len(distinct)) if len(column) > 4 else 1
    looks_like_types = all(cell[:1].isupper() and " " not in cell for cell in distinct)
    return repetition, looks_like_types, -len(distinct), all(map(str.isupper, distinct))
