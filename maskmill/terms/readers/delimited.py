"""Lists in plain text: one term a line, CSV and TSV."""

import re
from dataclasses import replace

from maskmill.base.errors import InputError
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow, good_rows
from maskmill.corpus.tables.rows import Row
from maskmill.corpus.tables.sniffing import sniff_table
from maskmill.corpus.tables.table import Table
from maskmill.terms.concepts import ConceptList
from maskmill.terms.options import WHOLE_LINE
from maskmill.terms.readers import values
from maskmill.terms.readers.columns import UnclearColumns
from maskmill.terms.readers.headers import meaning_of
from maskmill.terms.readers.request import ListRequest
from maskmill.terms.readers.table import names_columns, read_table

_FIRST_LINES = 5
_COMMENT = r"#+(\s|$)"
# A line of Markdown, JSON, XML, Turtle or YAML. None of them is a term.
_MARKUP = re.compile(r'^(```|\s*[-*] +\S|[ \[]*\{\s*"|\s*"[^"\n]*"\s*:|<[?!]|@prefix )', re.MULTILINE)


def _sniff(file: InputFile, request: ListRequest, delimiters: str) -> tuple[Table, list[Row]]:
    """Return a file's table and its rows, with stripped cells."""
    table = sniff_table(file, names_columns(request), delimiters=delimiters, strip=True, comment=_COMMENT)
    if _has_type_in_header(table):
        table = sniff_table(file, lambda _: False, delimiters=delimiters, strip=True, comment=_COMMENT)
    rows = []
    for line, cells in good_rows(table.rows(file, ragged=True)):
        is_comment = table.width > 1 and len(cells) == 1 and cells[0].startswith("#")
        if cells and not is_comment:
            rows.append(Row(line, [cell.strip() for cell in cells]))
    return table, rows


def _has_type_in_header(table: Table) -> bool:
    """Return whether what passed for a header is a row of a type such as `Class`, as others below it are."""
    return any(
        meaning_of(name) in ("type", "label")
        and any(cells[column : column + 1] == [name] and cells != table.header for cells in table.sample)
        for column, name in enumerate(table.header)
    )


def _read_lines(table: Table, rows: list[Row], request: ListRequest) -> ConceptList:
    """Return the concepts of a table of one column."""
    for line, (term,) in rows:
        if "\t" in term:
            raise BadRow(line, "a tab, in a list of one term a line. Give all rows the same columns", term)
    first_words = [cells[0].partition(" ")[0] for _, cells in rows]
    are_phrases = all(" " in cells[0] for _, cells in rows)
    if (
        are_phrases
        and not request.type
        and values.are_types(first_words)
        and values.are_common_types(first_words)
    ):
        raise InputError(
            f"{request.path}: each line seems to start with a type, such as {first_words[0]}. Put a tab "
            "after it. If each line is one term, give the list as TYPE=PATH."
        )
    found = read_table(table, rows, replace(request, columns={}), "")
    found.read_as = "one term a line" + (f", below the header {table.names[0]!r}" if table.header else "")
    return found


def read_delimited(file: InputFile, request: ListRequest) -> ConceptList:
    if markup := _MARKUP.search("\n".join(file.head_text.split("\n", _FIRST_LINES)[:_FIRST_LINES])):
        line = file.head_text.count("\n", 0, markup.end()) + 1
        raise BadRow(line, "this is markup. Leave only plain JSON, a table, or one term a line", markup[0])
    by_line = request.columns == {"name": [WHOLE_LINE]}
    table, rows = _sniff(file, request, "" if by_line else "\t,;|")
    if table.width == 1:
        return _read_lines(table, rows, request)
    try:
        return read_table(table, rows, request, "a table")
    except UnclearColumns:
        has_commas = table.dialect.delimiter == "," and table.is_padded and not table.header
        if not (has_commas and values.are_inverted_names([row.cells for row in rows])):
            raise
    if request.type or request.is_in_folder:
        return _read_lines(*_sniff(file, request, ""), request)
    raise UnclearColumns(
        f"{request.path}: a line such as {', '.join(rows[0].cells)!r} may be one name, or columns. If it is "
        f"one name, say its type, as in `{request.with_type}`. If not, give the columns, as in "
        "--term-columns name=1,type=2."
    )
