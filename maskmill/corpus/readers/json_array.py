"""JSON arrays too large to load at once, and values that follow each other over any number of lines."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from maskmill.corpus.decoding import bad_bytes
from maskmill.corpus.input_file import LONGEST_ROW, InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.json_lines import DECODER, PREAMBLE, JsonLinesReader, JsonRows, invalid, is_prose

_BETWEEN_ROWS = re.compile(r"[\s,\ufeff]+")


class _Cursor:
    """A position in a text stream, with a buffer of the text from there on."""

    def __init__(self, file: InputFile) -> None:
        self._stream = file.text(newline="" if file.is_verbatim else None)
        self.buffer = ""
        self.position = 0
        self.line = 1

    def remaining(self) -> int:
        return len(self.buffer) - self.position

    def read_more(self) -> bool:
        """At least double the buffered text. Returns False at the end of the file."""
        try:
            more = self._stream.read(max(1 << 16, self.remaining()))
        except BadRow as bad:
            raise BadRow(self.line, bad.reason) from None
        self.buffer = self.buffer[self.position :] + more
        self.position = 0
        return bool(more)

    def line_at(self, position: int) -> int:
        return self.line + self.buffer.count("\n", self.position, position)

    def advance_to(self, position: int) -> None:
        self.line = self.line_at(position)
        self.position = position


class JsonItem(NamedTuple):
    line: int
    text: str  # As it is written.
    value: Any


def json_pieces(file: InputFile) -> Iterator[JsonItem | str | BadRow]:
    """Yield each row, and as strings the brackets, commas and whitespace between them."""
    cursor = _Cursor(file)
    in_array = False
    while cursor.remaining() or cursor.read_more():
        text = cursor.buffer
        start = cursor.position
        if separator := _BETWEEN_ROWS.match(text, start):
            yield separator[0]
            cursor.advance_to(separator.end())
            continue
        if text[start] == ("]" if in_array else "["):
            in_array = not in_array
            yield text[start]
            cursor.advance_to(start + 1)
            continue
        try:
            value, end = DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            line = cursor.line_at(getattr(error, "pos", start))
            if cursor.remaining() <= LONGEST_ROW and cursor.read_more():  # The value may just be unfinished.
                continue
            reason = f"{invalid(error)}, or a row over {LONGEST_ROW:,} characters. Fix the file"
            raise BadRow(line, reason, text[start:]) from None
        yield bad_bytes(cursor.line, text[start:end]) or JsonItem(cursor.line, text[start:end], value)
        cursor.advance_to(end)
    if in_array:
        reason = "the JSON array is never closed, so the file was cut short. Fetch it again"
        raise BadRow(cursor.line, reason)


def json_array(file: InputFile) -> JsonRows:
    """Yield the items of top-level arrays, and any other top-level values, reading one at a time."""
    rows = (piece for piece in json_pieces(file) if not isinstance(piece, str))
    for count, row in enumerate(rows, 1):
        yield row if isinstance(row, BadRow) else (row.line, f"#{count}", row.value)


class JsonArrayReader(JsonLinesReader):
    # An array of arrays, of objects, of nothing or of strings; or an object that goes on over several lines.
    opening = PREAMBLE + (
        r'(\[\s*(\[\s*(\d+\s*,\s*)*"|\{\s*["}]|\]\s*$|"(?:[^"\\]|\\.)*+(?:"\s*[,\]]|\\?$))|\{\s*\n\s*")'
    )
    boundary = None
    rows = staticmethod(json_array)

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        return bool(re.match(cls.opening, file.head_text)) and not is_prose(file, options)
