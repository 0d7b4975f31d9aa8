"""Telling a table's header from a title above it, and from a row of data."""

import re
from collections.abc import Callable

from maskmill.corpus.tables.rows import Cells

NamesColumns = Callable[[Cells], object]
"""Whether a row, with its cells stripped, has the column names that a reader is looking for."""

# Empty, or up to five words in 64 characters: not a number, and not a sentence.
_COLUMN_NAME = re.compile(r"(?!\d+$)(?=.{0,64}$)[^\s.!?\"]*(?:[. ][^\s.!?\"]+){0,4}")
_MAX_HEADER_ROW = 10  # How far down the header is looked for.


def stripped(cells: Cells) -> Cells:
    return [cell.strip() for cell in cells]


def is_padded(cells: Cells) -> bool:
    """Return whether a space follows each delimiter, as it follows the commas of prose."""
    return len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:] if cell) and any(cells[1:])


def _cell_kind(cell: str) -> str:
    if re.fullmatch(r"[\W\d]+", cell):
        return "number"
    if not _COLUMN_NAME.fullmatch(cell):
        return "prose"
    return "words" if " " in cell else "word"


def _column(rows: list[Cells], column: int) -> Cells:
    return [row[column].strip() for row in rows if column < len(row)]


def _recurs(cells: Cells, others: list[Cells]) -> bool:
    """Return whether some cell occurs again in its column. A repeated header doesn't count."""
    others = [row for row in others if stripped(row) != cells]
    return any(cell and cell in _column(others, column) for column, cell in enumerate(cells))


def _stands_out(cells: Cells, body: list[Cells]) -> bool:
    """Return whether no cell recurs in its column, and some cell is of a kind that is rare there."""
    for column, cell in enumerate(cells):
        kinds_below = [_cell_kind(other) for other in _column(body, column)]
        if kinds_below.count(_cell_kind(cell)) < len(kinds_below) / 4:
            return not _recurs(cells, body)
    return False


def _looks_like_names(cells: Cells) -> bool:
    return all(map(_COLUMN_NAME.fullmatch, cells))


def _follows_data(rows: list[Cells], index: int) -> bool:
    """Return whether the rows above a row may be data like it, and not titles."""
    cells = stripped(rows[index])
    body = rows[index + 1 :]
    full_rows = [
        row
        for row in rows[:index]
        if len(set(stripped(row)) - {""}) == len(row) == len(cells) and not is_padded(row)
    ]
    if len(full_rows) > 1 and not _stands_out(cells, body):
        return True
    return bool(full_rows) and _recurs(cells, full_rows + body)


def _heads_numbers(cells: Cells, body: list[Cells]) -> bool:
    """Return whether some cell is a word above a column of numbers or dates."""
    full_rows = [row for row in body if len(row) == len(cells)]
    return any(
        cell and _cell_kind(cell) != "number" and all(_cell_kind(other) == "number" for other in below)
        for cell, *below in zip(cells, *full_rows, strict=True)
    )


def _groups_the_next_row(rows: list[Cells], index: int, names_columns: NamesColumns) -> bool:
    """Return whether a header only groups the names in the next row, as merged cells in a spreadsheet do.

    Such a row has gaps or repeats where the next row has distinct names.
    """
    if index + 2 >= len(rows):
        return False
    upper = stripped(rows[index])
    lower = stripped(rows[index + 1])
    if len(lower) != len(upper) or not _looks_like_names(lower):
        return False
    # The first column doesn't count as a gap, since pandas leaves the name of its index empty.
    has_merged_cells = "" in upper[1:] or len(set(upper)) < len(upper)
    has_more_names = len(set(lower) - {""}) > len(set(upper) - {""})
    if not (has_merged_cells and has_more_names):
        return False
    if names_columns(lower):
        return True
    return not names_columns(upper) and _heads_numbers(lower, rows[index + 2 :])


def _is_header(rows: list[Cells], index: int, names_columns: NamesColumns, unknown_names: bool) -> bool:
    cells = stripped(rows[index])
    if names_columns(cells):
        return index == 0 or not _follows_data(rows, index)
    # This needs the most evidence, since a first row of data that is taken for the header is lost.
    has_names = _looks_like_names(cells) and any(cells[1:] or cells)
    return unknown_names and index == 0 and has_names and _stands_out(cells, rows[1:])


def find_header(rows: list[Cells], names_columns: NamesColumns, unknown_names: bool) -> int | None:
    """Return the index of the header among a table's first rows, if it has one.

    A row of one cell is the header only of a table of one column. Elsewhere it is a title.
    """
    is_one_column = all(len(row) == 1 for row in rows)
    for index, row in enumerate(rows[: 1 if is_one_column else _MAX_HEADER_ROW]):
        if (is_one_column or len(row) > 1) and _is_header(rows, index, names_columns, unknown_names):
            while _groups_the_next_row(rows, index, names_columns):
                index += 1
            return index
    return None
