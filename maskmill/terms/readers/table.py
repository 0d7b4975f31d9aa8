"""Turning the rows of any table into concepts, whether it came from text, a spreadsheet or JSON."""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import mode

from maskmill.corpus.problems import BadRow
from maskmill.corpus.tables.header import find_header
from maskmill.corpus.tables.rows import Dialect, Row
from maskmill.corpus.tables.table import Table
from maskmill.terms.concepts import ConceptList, type_key
from maskmill.terms.readers.columns import Columns, Filled, choose_columns, heads_codes
from maskmill.terms.readers.headers import is_header
from maskmill.terms.readers.request import ListRequest

_SAMPLED_ROWS = 100
_NO_VALUE = frozenset(
    ["", "-", "–", "—", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "nan", "NaN", "\\N"]
)


def names_columns(request: ListRequest) -> Callable[[list[str]], bool]:
    """Return the test for a list's header: usual names, those that the user gave, or the list's own type."""
    given = {name.casefold() for names in request.columns.values() for name in names if not name.isdecimal()}
    own_names = {type_key(request.stem), type_key(request.type or request.stem)}

    def is_own_name(cell: str) -> bool:
        key = type_key(cell)
        forms = {key, key + "s", key.removesuffix("s"), key.removesuffix("y") + "ies"}
        return not own_names.isdisjoint(forms)

    def test(cells: list[str]) -> bool:
        if given and given <= {cell.casefold() for cell in cells}:
            return True
        return is_header(cells) or (len(cells) == 1 and is_own_name(cells[0]))

    return test


def as_table(path: str, header: list[str], rows: Sequence[Row], titles: Sequence[list[str]] = ()) -> Table:
    """Return the `Table` of rows that needed no sniffing."""
    sample = [row.cells for row in rows[:_SAMPLED_ROWS]]
    width = len(header) or mode(map(len, sample or [[""]]))
    return Table(path, Dialect("\t", is_quoted=False), width, list(titles), header, 0, sample)


def split_header(rows: list[Row], request: ListRequest) -> tuple[Table, list[Row]]:
    """Return the `Table` of rows that may begin with titles and a header, and the rows below those."""
    first_rows = [row.cells for row in rows[:_SAMPLED_ROWS]]
    index = find_header(first_rows, names_columns(request), unknown_names=False)
    if index is None:
        return as_table(request.path, [], rows), rows
    return as_table(request.path, first_rows[index], rows[index + 1 :], first_rows[:index]), rows[index + 1 :]


def _filled_columns(rows: Sequence[Row], width: int) -> Filled:
    columns = (
        [cells[column] for _, cells in rows if column < len(cells) and cells[column]]
        for column in range(width)
    )
    return {column: cells for column, cells in enumerate(columns) if cells}


def _separator(header: str, cells: Sequence[str]) -> re.Pattern[str]:
    """Return what separates the values in a column's cells. Commas do only if nothing else does."""
    for mark in "|;\n":
        if any(mark in cell for cell in cells):
            return re.compile(rf"[{mark}\n]")
    is_plural = header.lower().endswith("s") and not header.lower().endswith("alias")
    return re.compile(r"(?<!\d),|,(?!\d)" if is_plural else r"\|")


def _split(cell: str, separator: re.Pattern[str]) -> list[str]:
    """Return the values in a cell, which may also be a list as pandas writes one."""
    parts = separator.split(cell)
    if cell.startswith(("['", '["', "[]")):
        with suppress(ValueError, SyntaxError, TypeError):
            parts = list(map(str, ast.literal_eval(cell)))
    return [value for part in parts if (value := part.strip()) not in _NO_VALUE]


def _check_row(row: Row, table: Table, columns: Columns, needs_type: bool) -> None:
    """Refuse a row with cells to spare, unless they are more synonyms, or with too few for a typed term."""
    line, cells = row
    if any(cells[table.width :]) and table.width - 1 not in columns.synonyms:
        cure = f"Quote a term that holds {table.dialect.delimiter!r}, or name every column in a header"
        raise BadRow(line, f"{len(cells)} cells where {table.width} were expected. {cure}")
    if needs_type and (len(cells) <= max(columns.name + columns.type) or not cells[columns.type[0]]):
        raise BadRow(line, "a row needs both a type and a term. Fill in the row, or delete it")


def read_table(table: Table, rows: list[Row], request: ListRequest, kind: str) -> ConceptList:
    """Return a concept for each row. The cells are stripped, and `kind` names the format for the user."""
    header = [cell.strip() for cell in table.header]
    rows = [row for row in rows if row.cells != header]  # Files that were joined repeat it.
    filled = _filled_columns(rows, table.width)
    if not filled:
        return ConceptList(request.path)
    if request.columns and not header and heads_codes(filled):
        table = replace(table, header=rows[0].cells + [""] * table.width, sample=table.sample[1:])
        return read_table(table, rows[1:], request, kind)

    columns = choose_columns(table, filled, request)
    if request.type:
        columns.type = []
    found = ConceptList(request.path, f"{kind}, {columns.describe(table.names)}")
    found.unread_columns = [table.names[column] for column in columns.unused(filled)]
    if len(filled) == 1 or request.is_in_folder:
        found.own_type = request.stem
    for title in table.titles:
        found.skip(repr(" ".join(title).strip()[:40]), "above the header")

    separators = {
        column: _separator(table.names[column], filled.get(column, ()))
        for column in columns.synonyms + columns.other_ids
    }
    for row in rows:
        line, cells = row
        if len(cells) != table.width or (columns.type and not cells[columns.type[0]]):
            _check_row(row, table, columns, needs_type=bool(columns.type))
            cells = cells + [""] * (table.width - len(cells))
        terms = [term.strip() for term in cells[columns.name[0]].split("|")]
        for column in columns.synonyms:
            terms += _split(cells[column], separators[column])
        terms += cells[table.width :]
        id = cells[columns.id[0]] if columns.id else ""
        other_ids = [
            each for column in columns.other_ids for each in _split(cells[column], separators[column])
        ]
        for type in cells[columns.type[0]].strip("|").split("|") if columns.type else [None]:
            found.add(f"line {line}", terms, type, id, other_ids)
    return found
