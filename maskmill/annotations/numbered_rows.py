"""An annotation file as numbered rows: lines of columns, JSON values, or the rows of Parquet."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, TypeVar

import msgspec

from maskmill.corpus.decoding import bad_bytes
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow, good_rows
from maskmill.corpus.readers.json_array import json_array
from maskmill.corpus.readers.json_lines import json_lines
from maskmill.corpus.readers.parquet import open_parquet

Schema = TypeVar("Schema")
PlacedRows = Iterator[tuple[int, str, Any]]
"""The line of each row, its place in words, and its value."""

NEW_DOCUMENT = re.compile(r"-DOCSTART-|# ?newdoc\b|#begin document")
OPENS_AS_JSON = re.compile(r'\s*(\{\s*"|\[\s*[\[{"]|\[\s*\]\s*$)')
_OPENS_WITH_WHOLE_ROW = re.compile(r'\s*(\{.*\}|\[ *".*\]) *(\n|$)')


def numbered_lines(file: InputFile) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(file.text(), 1):
        if not line.isascii():
            if bad := bad_bytes(number, line):
                raise bad
            line = line.lstrip("\ufeff")
        yield number, line


def cells_of(line: str) -> list[str]:
    """Only tabs and ASCII spaces separate columns: a word may be any other whitespace."""
    line = line.rstrip(" \t\n")
    if "\t" in line:
        return [cell.strip(" ") for cell in line.split("\t")] if " " in line else line.split("\t")
    return [cell for cell in line.split(" ") if cell]


def json_rows(file: InputFile) -> PlacedRows:
    read = json_lines if _OPENS_WITH_WHOLE_ROW.match(file.head_text) else json_array
    for number, (line, _, value) in enumerate(good_rows(read(file)), 1):
        yield line, f"document {number} (line {line})", value


def parquet_rows(file: InputFile) -> PlacedRows:
    with open_parquet(file) as parquet:
        rows = (row for batch in parquet.iter_batches(1024) for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield number, f"row {number}", row


def as_row(value: Any, schema: type[Schema], line: int) -> Schema:
    """Keys that the schema lacks are skipped, and "12" or 12.0 will do for 12."""
    try:
        return msgspec.convert(value, schema, strict=False)
    except msgspec.ValidationError as error:
        raise BadRow(line, f"{str(error).replace('`$', '`')}. Fix the row") from None


def has_list_of(row: Any, key: str, kind: Any) -> bool:
    """Whether the row is an object with a list under `key` that starts with a value of this kind."""
    return (
        isinstance(row, dict)
        and isinstance(row.get(key), list)
        and any(isinstance(v, kind) for v in row[key][:1])
    )


def blocks(file: InputFile) -> Iterator[tuple[int, list[tuple[int, list[str]]]]]:
    """For formats in which # always starts a comment: each sentence's document and numbered rows."""
    rows: list[tuple[int, list[str]]] = []
    document = 0
    for number, line in chain(numbered_lines(file), [(0, "\n")]):
        if line.isspace():
            yield document, rows
            rows = []
        elif line.startswith("#"):
            document += bool(NEW_DOCUMENT.match(line))
        else:
            rows.append((number, cells_of(line)))
