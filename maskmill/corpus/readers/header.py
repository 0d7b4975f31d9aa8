"""Telling a table from prose that has commas, and its header from a title or a row of data."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

from maskmill.corpus.fields import TEXT_NAMES
from maskmill.corpus.input_file import LONGEST_ROW, InputFile
from maskmill.corpus.options import CorpusOptions

TABLE_SUFFIX = re.compile(r"(?i)\.([ct]sv)(\.\w+)?$")
# Empty, or up to five words in 64 characters: not a number, and not a sentence.
_COLUMN_NAME = re.compile(r"(?!\d+$)(?=.{0,64}$)[^\s.!?\"]*(?:[. ][^\s.!?\"]+){0,4}")
_MAX_HEADER_ROW = 10  # How far down the header is looked for.
_SAMPLED_ROWS = 100
Cells = list[str]


@dataclass(frozen=True)
class Table:
    """What the first rows of a CSV or TSV file show."""

    delimiter: str
    header_line: int  # 0 when there is no header.
    columns: Cells
    sample: list[Cells]


def _share_of_width(rows: list[Cells], width: int) -> float:
    """Return the share of rows that have `width` cells. The last may be cut short, so it rarely counts."""
    widths = [len(row) for row in rows[:-1] or rows]
    return widths.count(width) / len(widths) if widths else 1.0


def _cell_kind(cell: str) -> str:
    if re.fullmatch(r"[\W\d]+", cell):
        return "number"
    if not _COLUMN_NAME.fullmatch(cell):
        return "prose"
    return "words" if " " in cell else "word"


def _stands_out(cells: Cells, body: list[Cells]) -> bool:
    """Return whether no cell recurs in its column, and some cell is of a kind that is rare there."""
    has_rare_kind = False
    for column, cell in enumerate(cells):
        below = [row[column] for row in body if column < len(row)]
        if cell and cell in below:
            return False
        kinds_below = [_cell_kind(other) for other in below]
        has_rare_kind |= kinds_below.count(_cell_kind(cell)) < len(below) / 4
    return has_rare_kind


def _stripped(row: Cells) -> Cells:
    return [cell.strip() for cell in row]


def _looks_like_names(cells: Cells) -> bool:
    return all(map(_COLUMN_NAME.fullmatch, cells))


def _names_the_text(cells: Cells, text_names: set[str]) -> bool:
    return not text_names.isdisjoint(map(str.lower, cells))


def _is_header(rows: list[Cells], index: int, text_names: set[str], expects_table: bool) -> bool:
    """Return whether a row is a header: short names, in a row as wide as those below."""
    cells = _stripped(rows[index])
    body = rows[index + 1 :]
    names_the_text = _names_the_text(cells, text_names)
    if len(cells) < 2 or (index and not names_the_text):
        return False
    has_names = _looks_like_names(cells)
    is_unpadded = cells == rows[index]  # Prose has a space after its commas.
    share = _share_of_width(body, len(cells))
    if names_the_text and index:
        return has_names and (expects_table or share >= 0.9)
    if names_the_text:
        return expects_table or ((has_names or is_unpadded) and share >= 0.5)
    # This needs the most evidence, since a first row of data that is taken for the header is lost.
    is_table = expects_table or (is_unpadded and len(body) > 1 and bool(cells[0]))
    return has_names and is_table and share >= 0.9 and any(cells[1:]) and _stands_out(cells, body)


def _heads_numbers(cells: Cells, body: list[Cells]) -> bool:
    """Return whether some cell is a word above a column of numbers or dates."""
    full_rows = [row for row in body if len(row) == len(cells)]
    return any(
        cell and _cell_kind(cell) != "number" and all(_cell_kind(other) == "number" for other in below)
        for cell, *below in zip(cells, *full_rows, strict=True)
    )


def _groups_the_next_row(rows: list[Cells], index: int, text_names: set[str]) -> bool:
    """Return whether a header only groups the names in the next row, as merged cells in a spreadsheet do.

    Such a row has gaps or repeats where the next row has distinct names.
    """
    if index + 2 >= len(rows):
        return False
    upper = _stripped(rows[index])
    lower = _stripped(rows[index + 1])
    if len(lower) != len(upper) or not _looks_like_names(lower):
        return False
    # The first column doesn't count as a gap, since pandas leaves the name of its index empty.
    has_merged_cells = "" in upper[1:] or len(set(upper)) < len(upper)
    has_more_names = len(set(lower) - {""}) > len(set(upper) - {""})
    if not (has_merged_cells and has_more_names):
        return False
    if _names_the_text(lower, text_names):
        return True
    return not _names_the_text(upper, text_names) and _heads_numbers(lower, rows[index + 2 :])


def _header_index(rows: list[Cells], text_names: set[str], expects_table: bool) -> int | None:
    """Return the index of the row that names the columns, if there is one."""
    for index in range(min(len(rows), _MAX_HEADER_ROW)):
        if _is_header(rows, index, text_names, expects_table):
            while _groups_the_next_row(rows, index, text_names):
                index += 1
            return index
    return None


def _unique_names(header: Cells) -> Cells:
    """Return the column names. A column whose name is already taken is named by its number from 1."""
    names = _stripped(header)
    return [name if name not in names[:column] else str(column + 1) for column, name in enumerate(names)]


def _is_headerless_table(rows: list[Cells]) -> bool:
    width = len(rows[0])
    return width > 1 and all(_stripped(rows[0][:2])) and _share_of_width(rows, width) >= 0.9


def find_table(file: InputFile, options: CorpusOptions) -> Table | None:
    """Return a file's delimiter and columns, or None if it is not a table. Its name is only a hint."""
    head = file.head_text
    text_field = options.text_field or ""
    text_names = {text_field.lower()} if text_field else TEXT_NAMES
    expected_format: str | None = options.format
    if expected_format == "auto":
        suffix = TABLE_SUFFIX.search(file.path)
        expected_format = suffix[1].lower() if suffix else None
    expects_table = expected_format is not None

    csv.field_size_limit(LONGEST_ROW)
    headerless = None
    for delimiter in "\t" if options.format == "tsv" else "\t,;|":
        if delimiter not in head[: 1 << 16]:
            continue
        reader = csv.reader(io.StringIO(head), delimiter=delimiter)
        numbered = [(reader.line_num, row) for row in islice(reader, _SAMPLED_ROWS) if "".join(row).strip()]
        rows = [row for _, row in numbered]
        if not any(expects_table or row[0] for row in rows):  # Indented prose.
            continue
        index = _header_index(rows, text_names, expects_table)
        if index is not None and not text_field.isdecimal():
            header_line, header = numbered[index]
            return Table(delimiter, header_line, _unique_names(header), rows[index + 1 :])
        is_likely = expects_table or text_field.isdecimal() or (delimiter == "\t" and len(rows) > 2)
        if headerless is None and is_likely and _is_headerless_table(rows):
            numbers = [str(column + 1) for column in range(len(rows[0]))]
            headerless = Table(delimiter, 0, numbers, rows)

    # A table of one column has no delimiter to find.
    first_line = head.partition("\n")[0].strip().strip('"')
    is_one_name = expects_table and re.fullmatch(r"[A-Za-z_]+", first_line)
    if is_one_name or first_line in (options.text_field, "text"):
        return Table("\t" if expected_format == "tsv" else ",", 1, [first_line], [])
    return headerless
