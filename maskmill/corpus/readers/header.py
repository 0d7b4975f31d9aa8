"""Telling a table from prose that has commas, and its header from a row of data."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

from maskmill.corpus.fields import TEXT_NAMES
from maskmill.corpus.input_file import LONGEST_ROW, InputFile
from maskmill.corpus.options import CorpusOptions

TABLE_SUFFIX = re.compile(r"(?i)\.([ct]sv)(\.\w+)?$")
_COLUMN_NAME = re.compile(r"(?!\d+$)(?=.{0,64}$)[^\s.!?\"]*(?:[. ][^\s.!?\"]+){0,4}")
_TITLE_ROWS = 10  # How far down the header is looked for.
Cells = list[str]


@dataclass(frozen=True)
class Table:
    delimiter: str
    header_line: int  # 0 when there is no header.
    columns: Cells
    sample: list[Cells]


def _share_as_wide(rows: list[Cells], width: int) -> float:
    """The last row is left out where others can speak, because the sample may end inside it."""
    widths = [len(row) for row in rows[:-1] or rows]
    return widths.count(width) / len(widths) if widths else 1.0


def _kind(cell: str) -> str:
    if re.fullmatch(r"[\W\d]+", cell):
        return "number"
    return "prose" if not _COLUMN_NAME.fullmatch(cell) else "words" if " " in cell else "word"


def _stands_out(row: Cells, body: list[Cells]) -> bool:
    """Whether no cell comes again in its column, and some cell is of a kind that is rare there."""
    columns = [(cell, [other[at] for other in body if at < len(other)]) for at, cell in enumerate(row)]
    if any(cell and cell in below for cell, below in columns):
        return False
    return any([*map(_kind, below)].count(_kind(cell)) < len(below) / 4 for cell, below in columns)


def _header_index(rows: list[Cells], text_names: set[str], expected: bool) -> int | None:
    """A header is a row of short names, as wide as the rows below. Prose has a space after its commas."""
    for index, row in enumerate(rows[:_TITLE_ROWS]):
        cells, body = [cell.strip() for cell in row], rows[index + 1 :]
        is_named = not text_names.isdisjoint(map(str.lower, cells))
        if len(row) < 2 or (index and not is_named):
            continue
        is_tidy, share = all(map(_COLUMN_NAME.fullmatch, cells)), _share_as_wide(body, len(row))
        if is_named and index:
            is_header = is_tidy and (expected or share >= 0.9)
        elif is_named:
            is_header = expected or ((is_tidy or cells == row) and share >= 0.5)
        else:  # Taking a first row of data for the header would lose it.
            is_plain = expected or (cells == row and len(body) > 1 and bool(cells[0]))
            is_header = is_tidy and is_plain and share >= 0.9 and any(cells[1:]) and _stands_out(cells, body)
        if is_header:
            return index
    return None


def find_table(file: InputFile, options: CorpusOptions) -> Table | None:
    """A file's name is only ever supporting evidence."""
    head, given = file.head_text, options.text_field or ""
    suffix = TABLE_SUFFIX.search(file.path)
    name = options.format if options.format != "auto" else suffix and suffix[1].lower()
    expected, delimiters = bool(name), "\t" if options.format == "tsv" else "\t,;|"
    csv.field_size_limit(LONGEST_ROW)
    headless = None
    for delimiter in (delimiter for delimiter in delimiters if delimiter in head[: 1 << 16]):
        reader = csv.reader(io.StringIO(head), delimiter=delimiter)
        sample = [(reader.line_num, row) for row in islice(reader, 100) if "".join(row).strip()]
        rows = [row for _, row in sample]
        if not any(expected or row[0] for row in rows):  # Indented prose.
            continue
        index = _header_index(rows, {given.lower()} if given else TEXT_NAMES, expected)
        if index is not None and not given.isdecimal():
            return Table(delimiter, sample[index][0], [*map(str.strip, rows[index])], rows[index + 1 :])
        width, is_likely = (
            len(rows[0]),
            expected or given.isdecimal() or (delimiter == "\t" and len(rows) > 2),
        )
        if (
            is_likely
            and width > 1
            and all(map(str.strip, rows[0][:2]))
            and _share_as_wide(rows, width) >= 0.9
        ):
            headless = headless or Table(delimiter, 0, [str(n + 1) for n in range(width)], rows)
    first = head.partition("\n")[0].strip().strip('"')
    if first in (options.text_field, "text") or (expected and re.fullmatch(r"[A-Za-z_]+", first)):
        return Table("\t" if name == "tsv" else ",", 1, [first], [])
    return headless
