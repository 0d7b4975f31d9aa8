"""CSV and TSV."""

import re

from maskmill.corpus.fields import TEXT_NAMES, Fields
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import Reader, Rows, is_named_as_text
from maskmill.corpus.tables.header import is_padded
from maskmill.corpus.tables.rows import Cells
from maskmill.corpus.tables.sniffing import sniff_table
from maskmill.corpus.tables.table import Table

TABLE_SUFFIX = re.compile(r"(?i)\.[ct]sv(\.\w+)?$")
_REGULAR = 0.9  # The share of rows of one width that makes a table without a header that names the text.


def _names_the_text(cells: Cells, options: CorpusOptions) -> bool:
    names = {options.text_field.lower()} if options.text_field else TEXT_NAMES
    return not names.isdisjoint(cell.strip().lower() for cell in cells)


def _is_numbered(options: CorpusOptions) -> bool:
    return (options.text_field or "").isdecimal()


def _sniff(file: InputFile, options: CorpusOptions) -> Table:
    """Return the file as a table. Given the number of the text column, every row is data."""
    delimiters = "\t" if options.format == "tsv" else "\t,;|"
    if _is_numbered(options):
        return sniff_table(file, lambda cells: False, delimiters=delimiters)
    return sniff_table(
        file, lambda cells: _names_the_text(cells, options), delimiters=delimiters, unknown_names=True
    )


def _is_declared(file: InputFile, options: CorpusOptions) -> bool:
    """Return whether --format or the file's name says that it is a table."""
    return options.format != "auto" or bool(TABLE_SUFFIX.search(file.path))


def _is_proven(table: Table, options: CorpusOptions) -> bool:
    """Return whether the content alone shows a table, so that its titles and other columns may be dropped."""
    is_indented = not any(cells[0] for cells in table.sample)
    if not table.header or table.regularity < 0.5 or is_indented:
        return False
    is_named = _names_the_text(table.header, options)
    if is_named and options.text_field:
        return True
    if table.width == 1:
        return table.header == ["text"] and not is_named_as_text(table.path)
    # A spreadsheet writes a title with all its empty cells, and no spaces after the commas.
    if any(len(row) != table.width or is_padded(row) for row in (*table.titles, table.header)):
        return False
    return is_named or (_is_suspected(table) and not is_named_as_text(table.path))


def _is_suspected(table: Table) -> bool:
    """Return whether a file is too like a table to be read as text without asking."""
    if table.width == 1 or table.regularity < _REGULAR or table.is_padded:
        return False
    if table.header:
        return len(table.sample) > 1 and bool(table.header[0])
    is_indented = not all(cell.strip() for cell in table.sample[0][:2])
    return table.dialect.delimiter == "\t" and len(table.sample) > 2 and not is_indented


class TableReader(Reader):
    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        table = _sniff(file, options)
        is_regular = table.width > 1 and table.regularity >= _REGULAR
        if _is_declared(file, options):
            is_named = _names_the_text(table.header, options)
            has_one_name = table.width == 1 and any(name.strip().isidentifier() for name in table.header)
            return is_named or is_regular or has_one_name or (table.width == 1 and _is_numbered(options))
        if _is_numbered(options):
            return is_regular
        return _is_proven(table, options) or _is_suspected(table)

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        table = _sniff(file, options)
        if not table.header and not _is_numbered(options):
            raise table.refusal(
                f"this is a table of {table.width} column{'s' * (table.width > 1)} with no header",
                f"Give the number of the text column, as in --text-field {min(2, table.width)}, or read "
                "whole lines with --format text",
            )
        if table.header and not (_is_declared(file, options) or _is_proven(table, options)):
            raise table.refusal(
                "this may be a table, or text that holds one",
                "Name its text column with --text-field, or read all of it with --format text",
            )
        self.table = table
        sample = [dict(zip(table.names, cells, strict=False)) for cells in table.sample]
        self.fields = Fields(file.path, [dict.fromkeys(table.names, ""), *sample], options)
        self.name = "tsv" if table.dialect.delimiter == "\t" and table.width > 1 else "csv"
        self.note = self.fields.note
        if table.titles:
            self.note += f", below a header on line {table.header_line}"

    def read(self, file: InputFile) -> Rows:
        names = self.table.names
        needed = [(name, names.index(name)) for name in self.fields.needed(names)]
        rows = (row for row in self.table.rows(file) if isinstance(row, BadRow) or row.cells)
        for number, row in enumerate(rows, 1):
            if isinstance(row, BadRow):
                yield row
            else:
                values = {name: row.cells[column] for name, column in needed}
                yield self.fields.document(row.line, f"#{number}", values)
