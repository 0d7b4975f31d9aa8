"""CSV and TSV."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import count, dropwhile

from maskmill.base.errors import InputError
from maskmill.corpus.document import Document
from maskmill.corpus.fields import Fields
from maskmill.corpus.input_file import LONGEST_ROW, InputFile, Line, oversized
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import Reader, Rows
from maskmill.corpus.readers.header import find_table

_QUOTED_CELL = re.compile(r'(?<![^\t\n])"(?:[^"]|"")*+(?:"(?=[\t\n]|\Z)|\Z)')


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
        self.delimiter, self.header_line, self.columns = table.delimiter, table.header_line, table.columns
        sample = [dict(zip(self.columns, row, strict=False)) for row in table.sample]
        self.fields = Fields(file.path, [dict.fromkeys(self.columns, ""), *sample], options)
        # Tab-separated files often have no quoting at all: a quote is then just a character.
        self.is_unquoted = self.delimiter == "\t" and '"' in _QUOTED_CELL.sub("", file.head_text)
        self.name = "tsv" if self.delimiter == "\t" else "csv"
        self.note = self.fields.note + (
            f", below a header on line {self.header_line}" * (self.header_line > 1)
        )

    def _is_row(self, line: Line) -> bool:
        tabs = len(self.columns) - 1
        return self.delimiter == "\t" and line[2].count("\t") == tabs > 0 and not line[2].startswith("\t")

    def read(self, file: InputFile) -> Rows:
        csv.field_size_limit(LONGEST_ROW)
        width, quote, numbers = len(self.columns), None if self.is_unquoted else '"', count(1)
        source = dropwhile(lambda line: line[0] <= self.header_line, file.lines(LONGEST_ROW + 1))
        needed = [(name, self.columns.index(name)) for name in self.fields.needed(self.columns)]
        row_lines: list[Line] = []  # The lines of the row that is being parsed.
        again: deque[Line] = deque()  # Lines that a stray quote swallowed.

        def lines() -> Iterator[str]:
            while line := again.popleft() if again else next(source, None):
                if len(line[2]) > LONGEST_ROW:
                    raise oversized(line[0], line[2])
                row_lines.append(line)
                yield line[2]

        def document(cells: list[str]) -> Document | BadRow:
            place = f"#{next(numbers)}"
            for _, _, _, bad in row_lines:
                if bad:
                    return bad
            return self.fields.document(row_lines[0][0], place, {name: cells[at] for name, at in needed})

        while True:
            try:
                for row in csv.reader(lines(), delimiter=self.delimiter, quotechar=quote, strict=True):
                    if len(row_lines) > 1 and all(map(self._is_row, row_lines)):
                        raise csv.Error("two stray quotes with whole rows between them")
                    if len(row) == width:
                        yield document(row)
                    elif "".join(row).strip():
                        raise csv.Error(f"{len(row)} columns where the table has {width}")
                    row_lines.clear()
                return
            except csv.Error as error:
                while len(row_lines) > 1:
                    again.appendleft(row_lines.pop())
                number, _, line, _ = row_lines[0]
                cells = line.removesuffix("\n").split("\t", -1 if width > 1 else 0)
                if (self.delimiter == "\t" or width == 1) and len(cells) == width:
                    yield document(cells)
                else:
                    next(numbers)
                    yield BadRow(number, f"a malformed row ({error}). Mend its quotes and delimiters", line)
                row_lines.clear()
