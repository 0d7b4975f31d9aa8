"""Splitting the lines of a delimited table into cells, and recovering from stray quotes."""

import csv
import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from maskmill.corpus.input_file import BYTE_ORDER_MARK, LONGEST_ROW, Line, oversized
from maskmill.corpus.problems import BadRow

Cells = list[str]


class Row(NamedTuple):
    line: int  # The number of its first line, from 1.
    cells: Cells  # Empty for a blank row.


@dataclass(frozen=True)
class Dialect:
    """How a table's lines are split into cells."""

    delimiter: str
    is_quoted: bool  # If not, a quotation mark is a character like any other.
    strip: bool = False  # Whether spaces around a cell are dropped.
    comment: str | None = None  # A regular expression for the start of a line that is no row.

    def reader(self, lines: Iterable[str], strict: bool) -> Any:
        """Return a `csv.reader` of the lines."""
        csv.field_size_limit(LONGEST_ROW)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar='"' if self.is_quoted else None,
            skipinitialspace=self.strip,
            strict=strict,
        )

    def is_comment(self, line: str) -> bool:
        return bool(self.comment and re.match(self.comment, line))

    def tidy(self, cells: Cells) -> Cells:
        """Return a row's cells, stripped if the dialect says so, or none if all are blank."""
        if not any(cell and not cell.isspace() for cell in cells):
            return []
        return [cell.strip(" ") for cell in cells] if self.strip else cells


class RowParser:
    """Parses a table of `width` columns. After a malformed row, it starts again on the next line."""

    def __init__(self, lines: Iterator[Line], dialect: Dialect, width: int, ragged: bool) -> None:
        self._lines = lines
        self._dialect = dialect
        self._width = width
        self._ragged = ragged
        self._put_back: deque[Line] = deque()
        self._current: list[Line] = []  # The lines of the row that is being parsed.
        self.last_text = ""  # The last `Row` that was yielded, as it is written.

    def __iter__(self) -> Iterator[Row | BadRow]:
        while True:
            try:
                for cells in self._dialect.reader(self._texts(), strict=True):
                    cells = self._dialect.tidy(cells)
                    self._check(cells)
                    yield self._finish(cells)
                return
            except csv.Error as error:
                yield self._recover(error)

    def _texts(self) -> Iterator[str]:
        """Yield the text of each line, and remember those of the current row."""
        while line := self._put_back.popleft() if self._put_back else next(self._lines, None):
            number, _, text, _ = line
            if len(text) > LONGEST_ROW:
                raise oversized(number, text)
            if not self._current:
                text = text.lstrip(BYTE_ORDER_MARK)  # Files joined with `cat` keep theirs.
                if self._dialect.is_comment(text):
                    continue
            self._current.append(line)
            yield text

    def _check(self, cells: Cells) -> None:
        """Raise `csv.Error` if the cells are not one row of this table."""
        is_multiline = len(self._current) > 1
        if is_multiline and all(self._is_whole_tsv_row(text) for _, _, text, _ in self._current):
            raise csv.Error("two stray quotes with whole rows between them")
        may_be_ragged = self._ragged and self._width > 1 and not is_multiline
        if cells and len(cells) != self._width and not may_be_ragged:
            raise csv.Error(f"{len(cells)} columns where the table has {self._width}")

    def _is_whole_tsv_row(self, text: str) -> bool:
        """Return whether a line is blank, or has all the cells of a tab-separated row."""
        if self._dialect.delimiter != "\t" or self._width == 1:
            return False
        return text.isspace() or (text.count("\t") == self._width - 1 and not text.startswith("\t"))

    def _finish(self, cells: Cells) -> Row | BadRow:
        """End the current row and return it, or the error of a line in it that has bad bytes."""
        lines = self._current
        self._current = []
        for _, _, _, bad in lines:
            if bad:
                return bad
        self.last_text = "".join(text for _, _, text, _ in lines).lstrip(BYTE_ORDER_MARK)
        return Row(lines[0][0], cells)

    def _recover(self, error: csv.Error) -> Row | BadRow:
        """Read the first line of a malformed row with its quotes as text, if that is unambiguous."""
        while len(self._current) > 1:  # A stray quote has swallowed these lines.
            self._put_back.appendleft(self._current.pop())
        number, _, text, _ = self._current[0]
        text = text.rstrip("\r\n")
        cells = [text] if self._width == 1 else text.split("\t")
        if self._width == 1 or (self._dialect.delimiter == "\t" and len(cells) == self._width):
            return self._finish(self._dialect.tidy(cells))
        self._current.clear()
        return BadRow(number, f"a malformed row ({error}). Fix its quotes and delimiters", text)
