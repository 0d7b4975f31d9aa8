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
from maskmill.corpus.streams import as_stream, decompressed_chunks, stored_chunks

LONGEST_ROW = 32_000_000  # Characters in a row that has to be held in memory.
HEAD = 1 << 18  # Bytes at the start of a file from which its format is detected.
BYTE_ORDER_MARK = "\ufeff"
_ASCII_COMPATIBLE = ("utf-8", "ascii", "iso8859", "cp125", "koi8", "mac-")

Line = tuple[int, int, str, BadRow | None]
"""A line's number from 1, its offset in bytes, its text with its line end, and what is wrong with it.

It is a plain tuple because one is made for every line of a corpus.
"""


def _line_blocks(stream: TextIO, longest: int, markers: str) -> Iterator[str]:
    """Yield many lines at a time, which is far faster. A line in which `markers` matches comes alone."""
    while block := stream.read(longest // 16):
        unfinished_line = block.rpartition("\n")[2]
        block += stream.readline(longest - len(unfinished_line))
        if "\r" in block or bad_bytes(0, block):
            yield from io.StringIO(block, newline="")
            continue
        # The first and the last line also come alone, as a marker may straddle two blocks.
        positions = [0, len(block) - 1, *(match.end() for match in re.finditer(markers, block))]
        edges = {0, len(block)}
        for position in positions:
            edges.add(block.rfind("\n", 0, position) + 1)
            edges.add(block.find("\n", position) + 1)
        yield from (block[start:end] for start, end in pairwise(sorted(edges)))


class InputFile:
    """An open file, decompressed and decoded as it is read.

    Attributes:
        stored: The bytes as they are stored, before any decompression.
        start, end: The range of stored bytes that is read. It may be narrowed in an uncompressed file.
        head: The first bytes, after decompression.
        is_verbatim: Whether readers must keep every character where it is, so that offsets into a document
            index the stored text. Otherwise line ends become LF.
    """

    def __init__(self, path: str, file: BinaryIO, encoding: str | None) -> None:
        self.path = path
        self.stored = file
        self.start = 0
        self.end = self.size()
        self.is_verbatim = False
        self.is_compressed = False  # `binary` finds out.
        self.head = b""
        self.head = self._first_bytes(HEAD)
        self.encoding = find_encoding(self.head, encoding).removesuffix("-sig")
        self.is_ascii_compatible = self.encoding.startswith(_ASCII_COMPATIBLE)

    def size(self) -> int:
        """Return the current number of stored bytes."""
        self.stored.seek(0, io.SEEK_END)
        return self.stored.tell()

    def binary(self) -> io.BufferedReader | io.BytesIO:
        """Return a new stream of the decompressed bytes."""
        if self.end <= len(self.head) and not self.is_compressed:  # A small file is read only once.
            return io.BytesIO(self.head[self.start : self.end])
        stored = as_stream(stored_chunks(self.stored, self.start, self.end))
        content = stored if self.start else xopen(stored, "rb", threads=0)
        self.is_compressed = content is not stored
        return as_stream(decompressed_chunks(content, self.stored)) if self.is_compressed else stored

    def text(self, newline: str | None = None) -> TextIO:
        """Return a new stream of the text. `newline` is as for `open`."""
        return io.TextIOWrapper(self.binary(), self.encoding, MARK_ERRORS, newline)

    def _first_bytes(self, size: int) -> bytes:
        stream = self.binary()
        first = bytearray()
        with suppress(BadRow):  # Damage is left for the real reading to report, with its line.
            while chunk := stream.read1(size - len(first)):
                first += chunk
        return bytes(first)

    def first_text(self, size: int) -> str:
        """Return the text of the first `size` bytes, with LF line ends and no byte-order mark."""
        first = self.head if size == HEAD else self._first_bytes(size)
        return io.TextIOWrapper(io.BytesIO(first), self.encoding, MARK_ERRORS).read().lstrip(BYTE_ORDER_MARK)

    @cached_property
    def head_text(self) -> str:
        """The text of `head`. Raises `BadRow` for a binary file."""
        text = self.first_text(HEAD)
        if text.count("\0", 0, 4096) > 1:
            raise BadRow(1, "this is a binary file. Unpack, convert or remove it, or name its --encoding")
        return text

    def lines(self, longest: int, markers: str | None = None) -> Iterator[Line]:
        """Yield the lines. One of more than `longest` characters comes in fragments that share a number.

        Given `markers`, a regular expression, good lines in which no match ends may come several at a time.
        """
        stream = self.text(newline="")
        if self.is_compressed:  # A block with damage in it would be lost whole.
            markers = None
        if markers:
            lines = _line_blocks(stream, longest, markers)
        else:
            lines = iter(partial(stream.readline, longest), "")
        encoding = self.encoding if self.is_ascii_compatible else "utf-8"
        number = 1
        offset = self.start
        try:
            for line in lines:
                encoded = line.encode(encoding, "replace")
                newlines = encoded.count(b"\n") if markers else 0
                is_complete = len(line) < longest or line[-1] == "\n"
                if not offset:
                    line = line.removeprefix(BYTE_ORDER_MARK)
                if "\r" in line and not self.is_verbatim:
                    line = line.rstrip("\r\n") + "\n"
                is_bad = 0 in encoded or UNDECODABLE in line  # A NUL is found far faster in bytes.
                yield number, offset, line, bad_bytes(number, line) if is_bad else None
                number += newlines or is_complete
                offset += len(encoded)
        except BadRow as bad:
            raise BadRow(number, bad.reason) from None

    def whole_lines(self) -> Iterator[tuple[int, int, str] | BadRow]:
        """Yield the number, offset and text of each line, or a `BadRow` in its place."""
        oversized_number = 0
        for number, offset, line, bad in self.lines(LONGEST_ROW + 1):
            if number == oversized_number:
                continue
            if len(line) > LONGEST_ROW:
                oversized_number = number
                yield oversized(number, line)
            else:  # Files joined with `cat` keep their byte-order marks.
                yield bad or (number, offset, line.lstrip(BYTE_ORDER_MARK))


def oversized(number: int, text: str) -> BadRow:
    """Return the error for a row that is too long to hold in memory."""
    return BadRow(number, f"the row is over the limit of {LONGEST_ROW:,} characters. Split it", text)


@contextmanager
def open_input(path: str, encoding: str | None = None) -> Iterator[InputFile]:
    """Open a user's file. `encoding` applies if it has no byte-order mark."""
    with storage.open_file(path) as file:
        yield InputFile(path, file, encoding)
