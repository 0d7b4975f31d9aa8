"""CSV and TSV."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import dropwhile

from maskmill.base.errors import InputError
from maskmill.corpus.fields import Fields
from maskmill.corpus.input_file import LONGEST_ROW, InputFile, Line, oversized
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import Reader, Rows
from maskmill.corpus.readers.header import Cells, find_table

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+(?:"(?=[\t\n]|\Z)|\Z)')


class _RowLines:
    """Feeds lines to `csv.reader` and remembers the current row's, so that a bad row can be backed out of."""

    def __init__(self, lines: Iterator[Line]) -> None:
        self._lines = lines
        self._put_back: deque[Line] = deque()
        self.current: list[Line] = []

    def __iter__(self) -> Iterator[str]:
        while line := self._put_back.popleft() if self._put_back else next(self._lines, None):
            number, _, text, _ = line
            if len(text) > LONGEST_ROW:
                raise oversized(number, text)
            self.current.append(line)
            yield text

    def keep_first(self) -> None:
        """Put back all but the row's first line. A stray quote has swallowed them."""
        while len(self.current) > 1:
            self._put_back.appendleft(self.current.pop())

    def finish(self, cells: Cells) -> tuple[int, Cells] | BadRow:
        """End the current row. Returns its first line's number and its cells, unless a line has bad bytes."""
        lines = self.current
        self.current = []
        for _, _, _, bad in lines:
            if bad:
                return bad
        first_number = lines[0][0]
        return first_number, cells


class TableReader(Reader):
    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        return bool(find_table(file, options))

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        if not (table := find_table(file, options)):
            raise InputError(
                f"{file.path}: found no header. Name the column with --text-field, or use --format text."
            )
        if not table.header_line and not (options.text_field or "").isdecimal():
            raise InputError(
                f"{file.path}: this is a table of {len(table.columns)} columns with no header. Give the "
                "number of the text column, as in --text-field 2, or read whole lines with --format text."
            )
        self.delimiter = table.delimiter
        self.header_line = table.header_line
        self.columns = table.columns
        sample = [dict(zip(self.columns, row, strict=False)) for row in table.sample]
        self.fields = Fields(file.path, [dict.fromkeys(self.columns, ""), *sample], options)
        # Tab-separated files often have no quoting at all: a quote is then just a character.
        self.is_unquoted = self.delimiter == "\t" and '"' in _QUOTED_CELL.sub("", file.head_text)
        self.name = "tsv" if self.delimiter == "\t" else "csv"
        self.note = self.fields.note
        if self.header_line > 1:
            self.note += f", below a header on line {self.header_line}"

    def _is_complete_tsv_row(self, line: Line) -> bool:
        _, _, text, _ = line
        tabs = len(self.columns) - 1
        return self.delimiter == "\t" and text.count("\t") == tabs > 0 and not text.startswith("\t")

    def _recover(self, lines: _RowLines, error: csv.Error) -> tuple[int, Cells] | BadRow:
        """Read the first line of a malformed row with its quotes as text, if that is unambiguous."""
        lines.keep_first()
        number, _, text, _ = lines.current[0]
        text = text.rstrip("\r\n")
        if len(self.columns) == 1:
            return lines.finish([text])
        cells = text.split("\t")
        if self.delimiter == "\t" and len(cells) == len(self.columns):
            return lines.finish(cells)
        lines.current.clear()
        return BadRow(number, f"a malformed row ({error}). Fix its quotes and delimiters", text)

    def _parse(self, file: InputFile) -> Iterator[tuple[int, Cells] | BadRow]:
        """Yield the line number and the cells of each row below the header."""
        csv.field_size_limit(LONGEST_ROW)
        width = len(self.columns)
        quote = None if self.is_unquoted else '"'
        lines = _RowLines(dropwhile(lambda line: line[0] <= self.header_line, file.lines(LONGEST_ROW + 1)))
        while True:  # After a malformed row, parsing starts again on the next line.
            try:
                for cells in csv.reader(lines, delimiter=self.delimiter, quotechar=quote, strict=True):
                    if len(lines.current) > 1 and all(map(self._is_complete_tsv_row, lines.current)):
                        raise csv.Error("two stray quotes with whole rows between them")
                    if len(cells) == width:
                        yield lines.finish(cells)
                    elif "".join(cells).strip():
                        raise csv.Error(f"{len(cells)} columns where the table has {width}")
                    else:
                        lines.current.clear()
                return
            except csv.Error as error:
                yield self._recover(lines, error)

    def read(self, file: InputFile) -> Rows:
        needed = [(name, self.columns.index(name)) for name in self.fields.needed(self.columns)]
        for row_number, row in enumerate(self._parse(file), 1):
            if isinstance(row, BadRow):
                yield row
            else:
                line, cells = row
                values = {name: cells[column] for name, column in needed}
                yield self.fields.document(line, f"#{row_number}", values)
