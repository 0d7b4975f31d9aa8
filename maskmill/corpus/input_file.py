"""A user's file as bytes, text or numbered lines."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import pairwise
from typing import BinaryIO, TextIO

from xopen import xopen

from maskmill.base import storage
from maskmill.corpus.decoding import MARK_ERRORS, UNDECODABLE, bad_bytes, find_encoding
from maskmill.corpus.problems import BadRow
from maskmill.corpus.streams import as_stream, inflated_chunks, stored_chunks

LONGEST_ROW = 32_000_000  # Characters in a row that has to be held whole.
HEAD = 1 << 18
BYTE_ORDER_MARK = "\ufeff"

Line = tuple[int, int, str, BadRow | None]
"""A number from 1, an offset in bytes, text that ends in LF unless the file ends there, and its fault."""


def _runs(stream: TextIO, longest: int, marks: str) -> Iterator[str]:
    """Most of the time of reading running text would go on a step of Python for each line."""
    while block := stream.read(longest // 16):
        block += stream.readline(longest - len(block.rpartition("\n")[2]))
        if "\r" in block or bad_bytes(0, block):
            yield from io.StringIO(block, newline="")
            continue
        edges = {0, len(block)}
        for at in (0, len(block) - 1, *(match.end() for match in re.finditer(marks, block))):
            edges |= {block.rfind("\n", 0, at) + 1, block.find("\n", at) + 1}
        yield from (block[start:end] for start, end in pairwise(sorted(edges)))


class InputFile:
    """Reads from `start` to `end`, which may be moved in a file that isn't compressed."""

    def __init__(self, path: str, file: BinaryIO, encoding: str | None) -> None:
        self.path, self.stored = path, file
        self.start, self.end = 0, self.size()
        self.head, self.is_compressed = b"", False
        self.head = self._first_bytes(HEAD)
        self.encoding = find_encoding(self.head, encoding).removesuffix("-sig")
        self.keeps_ascii = self.encoding.startswith(("utf-8", "ascii", "iso8859", "cp125", "koi8", "mac-"))

    def size(self) -> int:
        self.stored.seek(0, io.SEEK_END)
        return self.stored.tell()

    def binary(self) -> io.BufferedReader | io.BytesIO:
        if self.end <= len(self.head) and not self.is_compressed:  # A small file is read only once.
            return io.BytesIO(self.head[self.start : self.end])
        stored = as_stream(stored_chunks(self.stored, self.start, self.end))
        content = stored if self.start else xopen(stored, "rb", threads=0)
        self.is_compressed = content is not stored
        return as_stream(inflated_chunks(content, self.stored)) if self.is_compressed else stored

    def text(self, newline: str | None = None) -> TextIO:
        return io.TextIOWrapper(self.binary(), self.encoding, MARK_ERRORS, newline)

    def _first_bytes(self, size: int) -> bytes:
        stream, first = self.binary(), bytearray()
        with suppress(BadRow):  # Damage is left for the real reading to report, with its line.
            while chunk := stream.read1(size - len(first)):
                first += chunk
        return bytes(first)

    def first_text(self, size: int) -> str:
        first = self.head if size == HEAD else self._first_bytes(size)
        return io.TextIOWrapper(io.BytesIO(first), self.encoding, MARK_ERRORS).read().lstrip(BYTE_ORDER_MARK)

    @cached_property
    def head_text(self) -> str:
        """Refuses a binary file."""
        text = self.first_text(HEAD)
        if text.count("\0", 0, 4096) > 1:
            raise BadRow(1, "this is a binary file. Unpack, convert or remove it, or name its --encoding")
        return text

    def lines(self, longest: int, marks: str | None = None) -> Iterator[Line]:
        """A line above `longest` characters comes in parts that share a number.

        Given `marks`, a regular expression, good lines in which no match ends may come several at a time.
        """
        stream, number, offset = self.text(newline=""), 1, self.start
        encoding = self.encoding if self.keeps_ascii else "utf-8"
        marks = None if self.is_compressed else marks  # A block with damage in it would be lost whole.
        lines = _runs(stream, longest, marks) if marks else iter(partial(stream.readline, longest), "")
        try:
            for line in lines:
                raw = line.encode(encoding, "replace")
                count = raw.count(b"\n") if marks else 0
                is_whole = len(line) < longest or line[-1] == "\n"
                line = line if offset else line.removeprefix(BYTE_ORDER_MARK)
                if "\r" in line:
                    line = line.rstrip("\r\n") + "\n"
                is_bad = 0 in raw or UNDECODABLE in line  # A NUL is found far sooner in bytes.
                yield number, offset, line, bad_bytes(number, line) if is_bad else None
                number, offset = number + (count or is_whole), offset + len(raw)
        except BadRow as bad:
            raise BadRow(number, bad.reason) from None

    def whole_lines(self) -> Iterator[tuple[int, int, str] | BadRow]:
        """The number, offset and text of each good line."""
        too_long = 0
        for number, offset, line, bad in self.lines(LONGEST_ROW + 1):
            if number == too_long:
                continue
            if len(line) > LONGEST_ROW:
                too_long = number
                yield oversized(number, line)
            else:  # Files joined with `cat` keep their marks.
                yield bad or (number, offset, line.lstrip(BYTE_ORDER_MARK))


def oversized(number: int, text: str) -> BadRow:
    return BadRow(number, f"the row is over the limit of {LONGEST_ROW:,} characters. Split it", text)


@contextmanager
def open_input(path: str, encoding: str | None = None) -> Iterator[InputFile]:
    with storage.open_file(path) as file:
        yield InputFile(path, file, encoding)
