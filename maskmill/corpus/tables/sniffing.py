"""Finding the delimiter, the quoting and the header of a table from its first rows."""

import io
import re
from dataclasses import replace
from itertools import islice
from statistics import mode

from maskmill.corpus.input_file import HEAD, InputFile
from maskmill.corpus.tables.header import NamesColumns, find_header, stripped
from maskmill.corpus.tables.rows import Dialect, Row
from maskmill.corpus.tables.table import Table

_SAMPLED_ROWS = 100
_EXCEL_SEPARATOR = re.compile(r'"?sep=([\t,;|])"?[\t,;|]*\n')
_QUOTED_TSV_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+(?:"(?=[\t\n]|\Z)|\Z)')
# In tokenized text a quotation mark is a word: a cell of its own, or set off by spaces.
_QUOTE_AS_WORD = re.compile(r'(?<![^\t\n])" [^"\t\n]* "(?![^\t\n])|(?:\t|\A)"\t')


def _is_quoted_tsv(head: str) -> bool:
    """Return whether all quotes follow CSV's rules. Tab-separated files often have no quoting at all."""
    return '"' not in head or not ('"' in _QUOTED_TSV_CELL.sub("", head) or _QUOTE_AS_WORD.search(head))


def _first_rows(file: InputFile, dialect: Dialect) -> list[Row]:
    """Return the first rows that aren't blank, each with the number of its last line."""
    lines = ("\n" if dialect.is_comment(line) else line for line in io.StringIO(file.head_text))
    reader = dialect.reader(lines, strict=False)
    rows = (Row(reader.line_num, cells) for cells in reader if "".join(cells).strip())
    first_rows = list(islice(rows, _SAMPLED_ROWS + 1))
    is_cut_short = len(file.head) == HEAD and len(first_rows) > 2
    return first_rows[:-1] if is_cut_short else first_rows


def _as_table(
    file: InputFile, dialect: Dialect, first_rows: list[Row], names_columns: NamesColumns, unknown_names: bool
) -> Table:
    """Return the table that these rows begin."""
    preamble = int(bool(_EXCEL_SEPARATOR.match(file.head_text)))
    rows = [row.cells for row in first_rows if row.line > preamble]
    index = find_header(rows, names_columns, unknown_names)
    if index is None:
        return Table(file.path, dialect, mode(map(len, rows or [[""]])), [], [], preamble, rows)
    header_line = first_rows[index - len(rows)].line
    return Table(
        file.path, dialect, len(rows[index]), rows[:index], rows[index], header_line, rows[index + 1 :]
    )


def _evidence(table: Table, names_columns: NamesColumns) -> tuple[bool, float, bool, bool, int]:
    """Return the signs that a table is split at the right delimiter, the strongest first."""
    is_named = bool(table.header and names_columns(stripped(table.header)))
    fits_header = table.regularity >= 0.5 or not table.titles
    is_tab = table.dialect.delimiter == "\t"
    return is_named and fits_header, round(table.regularity, 1), is_tab, not table.is_padded, table.width


def sniff_table(
    file: InputFile,
    names_columns: NamesColumns,
    *,
    delimiters: str = "\t,;|",
    unknown_names: bool = False,
    strip: bool = False,
    comment: str | None = None,
) -> Table:
    """Return a file as a table: of one column, if no delimiter splits most of its rows.

    This never decides what a column means. A reader that can't tell raises `Table.refusal`.

    Args:
        names_columns: Recognizes the header, which may stand below a title or merged group names.
        delimiters: Those to try.
        unknown_names: Whether a first row of other short names is a header too, if it differs in kind from
            the rows below.
        strip: Whether `Table.rows` drops the spaces around each cell.
        comment: A regular expression for the start of a line that is no row.
    """
    head = file.head_text
    if declared := _EXCEL_SEPARATOR.match(head):
        delimiters = declared[1]
    is_quoted_tsv = _is_quoted_tsv(head)
    candidates = []
    for delimiter in filter(head.__contains__, delimiters):
        dialect = Dialect(delimiter, delimiter != "\t" or is_quoted_tsv, comment=comment)
        table = _as_table(file, dialect, _first_rows(file, dialect), names_columns, unknown_names)
        if table.width > 1:
            candidates.append(table)

    # One column has no delimiter to find: a line is a cell, whatever it holds.
    dialect = Dialect("\t", is_quoted_tsv, comment=comment)
    lines = [Row(line, ["\t".join(cells)]) for line, cells in _first_rows(file, dialect)]
    one_column = _as_table(file, dialect, lines, names_columns, unknown_names)
    if one_column.header and names_columns(stripped(one_column.header)):
        candidates = [table for table in candidates if table.header and table.regularity >= 0.5]
    best = max(candidates, key=lambda table: _evidence(table, names_columns), default=one_column)
    return replace(best, dialect=replace(best.dialect, strip=strip))
