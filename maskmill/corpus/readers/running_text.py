"""Gathering lines into documents, for the formats that are running text."""

from collections.abc import Callable

from maskmill.corpus import document
from maskmill.corpus.document import Document
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.readers.base import Rows

LONGEST_LINE = 1 << 20  # A longer one is read in parts.


class OpenDocument:
    """The lines of the document that is being read, if `id` is set. Holds one piece of it at most."""

    def __init__(self, source: str) -> None:
        self.id, self._source, self._size, self._pieces = "", source, 0, 0
        self._lines: list[str] = []

    def _piece(self, text: str) -> Document:
        number, self._pieces = self._pieces, self._pieces + 1
        return Document(self.id, "", self._source).piece(number, text.strip())

    def add(self, line: str) -> list[Document]:
        """Gives the pieces that this line completes: nearly always none."""
        self._lines.append(line)
        self._size += len(line)
        if self._size <= document.LONGEST_DOCUMENT:
            return []
        *pieces, rest = document.cut("".join(self._lines))
        self._lines, self._size = [rest], len(rest)
        return [self._piece(piece) for piece in pieces]

    def close(self) -> Document:
        last = self._piece("".join(self._lines))
        self.id, self._lines, self._size, self._pieces = "", [], 0, 0
        return last


def gather(file: InputFile, ends_document: Callable[[str], object], marks: str | None) -> Rows:
    """A document runs from its first line with text, until a line for which `ends_document` holds."""
    current, previous = OpenDocument(file.path), 0
    for number, offset, line, bad in file.lines(LONGEST_LINE, marks):
        if current.id and number != previous and ends_document(line):
            yield current.close()
        previous = number
        if bad:
            yield bad
        elif current.id or not line.isspace():
            current.id = current.id or f"{file.path}@{offset}"
            yield from current.add(line)
    if current.id:
        yield current.close()
