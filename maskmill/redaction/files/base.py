"""What the rewriters of all formats share."""

import codecs
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any, BinaryIO, NamedTuple

from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import Reader
from maskmill.redaction.replacing import Edit, apply_edits
from maskmill.redaction.values import Value

SMALLEST_READ_NUMBER = 10_000  # A smaller number, or a fraction, is copied.
_LARGEST_READ_NUMBER = 10**40
# UTF-32's mark begins with UTF-16's, so it comes first.
_ENCODING_OF_MARK = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}

Edits = list[list[Edit]]
"""The edits to each value of a record."""


class Record(NamedTuple):
    """A stretch of a file, usually a row. A name that is found in one of its values spreads to the others."""

    values: list[Value]
    render: Callable[[Edits], Any]  # Returns what is written for it.
    # The values at which a document begins. Placeholders are numbered anew from each.
    document_starts: Sequence[int] = (0,)


Records = Iterator[Record | BadRow]
Redact = Callable[[Iterable[Record | BadRow]], Iterator[Any]]
"""Yields what each record renders, in order. A bad row is reported, and yields nothing."""


def literal(text: str) -> Record:
    """Returns a record of punctuation or whitespace, which is written as it is."""
    return Record([], lambda _: text, ())


def text_record(values: list[Value], document_starts: Sequence[int]) -> Record:
    """Returns a record of values that follow each other in a file with nothing between them."""
    texts = [value.text for value in values]
    return Record(values, lambda edits: "".join(map(apply_edits, texts, edits)), document_starts)


def number_value(number: int | float | Decimal, field: str) -> Value:
    """Returns a number as digits, if it could be a card's or a record's. Any other is not read."""
    size: Any = abs(number)
    is_read = SMALLEST_READ_NUMBER <= size < _LARGEST_READ_NUMBER and number == int(number)
    return Value(str(int(number)), field, "number") if is_read else Value("", field, "other")


def stored_edits(edits: list[Edit], offsets: Sequence[int], escape: Callable[[str], str]) -> list[Edit]:
    """Converts edits of a value to edits of its row, given where in the row each of its characters starts."""
    return [Edit(offsets[start], offsets[end], escape(new_text)) for start, end, new_text in edits]


class Rewriter(Reader):
    """Rewrites one file. As a `Reader`, it holds what the file's head showed and where it can be split."""

    suffix = ""  # Added to the file's name, if the output has another format.

    def output_name(self, name: str, file: InputFile) -> str:
        """Returns the file's path in the output, as in `pages.wet.jsonl.gz` for `pages.wet.gz`."""
        stem = re.sub(r"\.(gz|bz2|xz|zst)$", "", name) if file.is_compressed else name
        return stem + self.suffix + name[len(stem) :]

    def records(self, file: InputFile, name: str) -> Records:
        """Yield all from `file.start` to `file.end`. `name` is the file's path in the output."""
        raise NotImplementedError

    def rewrite(self, file: InputFile, name: str, redact: Redact, output: BinaryIO) -> None:
        """Write the redacted records, in the file's own encoding and with its byte-order mark."""
        mark = next((mark for mark in _ENCODING_OF_MARK if file.head.startswith(mark)), b"")
        encoding = _ENCODING_OF_MARK.get(mark, file.encoding)
        if self.suffix:
            encoding = "utf-8"
        elif not file.start:
            output.write(mark)
        for text in redact(self.records(file, name)):
            output.write(text.encode(encoding, "replace"))  # The encoding may lack a letter of a type's name.
