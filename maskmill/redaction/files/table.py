"""CSV and TSV. Only the masked characters are rewritten, so quoting and line ends stay."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice

from maskmill.corpus.fields import TEXT_NAMES
from maskmill.corpus.input_file import LONGEST_ROW, InputFile, Line
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.tables.rows import Cells, RowParser
from maskmill.corpus.tables.sniffing import sniff_table
from maskmill.redaction.files.base import Edits, Record, Records, Rewriter, literal, stored_edits, text_record
from maskmill.redaction.replacing import Edit, apply_edits
from maskmill.redaction.values import Value, is_column_name

TITLE = "(lines above the header)"


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


class TableRewriter(Rewriter):
    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        names = {*TEXT_NAMES, *(name.lower() for name in (options.text_field, options.id_field) if name)}

        def names_columns(cells: Cells) -> bool:
            return any(cell.lower() in names or is_column_name(cell) for cell in cells)

        delimiters = "\t" if options.format == "tsv" else "\t,;|"
        self.table = sniff_table(file, names_columns, delimiters=delimiters, unknown_names=True)
        self.name = "tsv" if self.table.dialect.delimiter == "\t" and self.table.width > 1 else "csv"

    def _cell_edits(self, row: str, start: int, cell: str, edits: list[Edit]) -> tuple[list[Edit], int]:
        """Converts the edits of the cell at this offset to edits of its row. Also returns the cell's end."""
        dialect = self.table.dialect
        if dialect.is_quoted and row.startswith(_quoted(cell), start):
            widths = (2 if character == '"' else 1 for character in cell)
            offsets = list(accumulate(widths, initial=start + 1)) if edits else []
            row_edits = stored_edits(edits, offsets, lambda text: text.replace('"', '""'))
            return row_edits, start + len(_quoted(cell))
        end = start + len(cell)
        # A single column is read whole, but whoever wrote it would have quoted a comma.
        needs_quotes = any(re.search(f'[,"{re.escape(dialect.delimiter)}]', edit.new_text) for edit in edits)
        if needs_quotes and dialect.is_quoted and self.name == "csv":
            return [Edit(start, end, _quoted(apply_edits(cell, edits)))], end
        return stored_edits(edits, range(start, end + 1), str), end

    def _record(self, row: str, values: list[Value], document_starts: Sequence[int]) -> Record:
        def render(edits: Edits) -> str:
            row_edits = []
            start = 0
            for value, value_edits in zip(values, edits, strict=True):
                cell_edits, end = self._cell_edits(row, start, value.text, value_edits)
                row_edits += cell_edits
                start = end + 1
            return apply_edits(row, row_edits)

        return Record(values, render, document_starts)

    def _titles(self, lines: Iterator[Line]) -> Records:
        """Yield the lines above the header. They have no cells to keep apart."""
        header_breaks = sum(cell.count("\n") for cell in self.table.header)
        count = self.table.header_line - (header_breaks + 1 if self.table.header else 0)
        for _, _, line, bad in islice(lines, count):
            if re.fullmatch(r'"?sep=\W*', line):  # Excel's.
                yield literal(line)
            else:
                yield bad or text_record([Value(line, TITLE)], ())

    def records(self, file: InputFile, name: str) -> Records:
        table = self.table
        lines = file.lines(LONGEST_ROW + 1)
        yield from self._titles(lines)
        parser = RowParser(lines, table.dialect, table.width, ragged=False)
        names = table.names
        for row in parser:
            if isinstance(row, BadRow):
                yield row
            elif not row.cells:
                yield literal(parser.last_text)
            elif row.line <= table.header_line:
                yield self._record(parser.last_text, [Value(cell, "", "name") for cell in row.cells], ())
            else:
                yield self._record(parser.last_text, list(map(Value, row.cells, names)), (0,))
