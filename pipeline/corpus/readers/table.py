"""CSV and TSV."""

import csv
import re
from collections import deque
from collections.abc import Iterator
from itertools import starmap

from pipeline.base.errors import InputError
from pipeline.corpus.decoding import bad_bytes
from pipeline.corpus.fields import Fields
from pipeline.corpus.input_file import LONGEST_ROW, InputFile, oversized
from pipeline.corpus.options import CorpusOptions
from pipeline.corpus.problems import BadRow
from pipeline.corpus.readers.base import Reader, Rows
from pipeline.corpus.readers.header import find_table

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

    def _cells(self, file: InputFile) -> Iterator[tuple[int, list[str]] | BadRow]:
        csv.field_size_limit(LONGEST_ROW)
        width, has_tabs, quote = len(self.columns), self.delimiter == "\t", None if self.is_unquoted else '"'
        source = ((n, line) for n, _, line in file.lines(LONGEST_ROW + 1) if n > self.header_line)
        row_lines: list[tuple[int, str]] = []  # The lines of the row that is being parsed.
        again: deque[tuple[int, str]] = deque()  # Lines that a stray quote swallowed.

        def is_row(number: int, line: str) -> bool:
            return has_tabs and width > 1 and line.count("\t") == width - 1 and not line.startswith("\t")

        def lines() -> Iterator[str]:
            while item := again.popleft() if again else next(source, None):
                if len(item[1]) > LONGEST_ROW:
                    raise oversized(*item)
                row_lines.append(item)
                yield item[1]

        while True:
            try:
                for row in csv.reader(lines(), delimiter=self.delimiter, quotechar=quote, strict=True):
                    if len(row_lines) > 1 and all(starmap(is_row, row_lines)):
                        raise csv.Error("two stray quotes with whole rows between them")
                    if len(row) == width:
                        yield next(filter(None, starmap(bad_bytes, row_lines)), (row_lines[0][0], row))
                    elif "".join(row).strip():
                        raise csv.Error(f"{len(row)} columns where the table has {width}")
                    row_lines.clear()
                return
            except csv.Error as error:
                (number, line), *swallowed = row_lines
                row_lines.clear()
                again.extendleft(reversed(swallowed))
                cells = line.removesuffix("\n").split("\t", -1 if width > 1 else 0)
                if (has_tabs or width == 1) and len(cells) == width:
                    yield bad_bytes(number, line) or (number, cells)
                else:
                    yield BadRow(number, f"a malformed row ({error}). Mend its quotes and delimiters", line)

    def read(self, file: InputFile) -> Rows:
        for number, row in enumerate(self._cells(file), 1):
            if isinstance(row, BadRow):
                yield row
            else:
                yield self.fields.document(row[0], f"#{number}", dict(zip(self.columns, row[1], strict=True)))
