"""Collecting lines into documents, for the formats that are running text and not rows."""

from collections.abc import Callable

from maskmill.corpus import document, input_file
from maskmill.corpus.document import Document
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.readers.base import Rows

LONGEST_LINE = 1 << 20  # Characters. A longer line is read in fragments.


class DocumentBuffer:
    """The lines of the document that is being read, which is open while `id` is set.

    A long document is handed over in pieces as it is read, so that memory stays bounded.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._reset()

    def _reset(self) -> None:
        self.id = ""
        self._lines: list[str] = []
        self._size = 0
        self._piece_count = 0

    def _piece(self, text: str) -> Document:
        id = f"{self.id}+{self._piece_count}" if self._piece_count else self.id
        self._piece_count += 1
        return Document(id, text, self._source)

    def _keep_only(self, rest: str) -> None:
        self._lines = [rest]
        self._size = len(rest)

    def add(self, line: str) -> list[Document]:
        """Append a line, and return the pieces that it completes: nearly always none."""
        self._lines.append(line)
        self._size += len(line)
        if self._size <= document.LONGEST_DOCUMENT:
            return []
        *pieces, rest = document.split_long_text("".join(self._lines))
        self._keep_only(rest)
        return [self._piece(piece.strip()) for piece in pieces]

    def skip(self, line: str) -> list[Document]:
        """Leave a bad line out."""
        return []

    def close(self) -> Document:
        """Return the document, or its last piece, and get ready for the next."""
        last = self._piece("".join(self._lines).strip())
        self._reset()
        return last


class VerbatimBuffer(DocumentBuffer):
    """Keeps every character where it is stored. Only a document longer than a row may be comes in pieces."""

    def __init__(self, source: str, keeps_indent: bool = True) -> None:
        super().__init__(source)
        self._keeps_indent = keeps_indent
        self._start = 0  # The offset of the buffered text in the whole document.

    def add(self, line: str) -> list[Document]:
        if not (self._keeps_indent or self._size or self._start):
            line = line.lstrip()
        self._lines.append(line)
        self._size += len(line)
        if self._size <= input_file.LONGEST_ROW:
            return []
        text = "".join(self._lines)
        *spans, (rest_start, _) = document.cut_at_whitespace(text, input_file.LONGEST_ROW)
        pieces = [self._piece(text[start:end])._replace(start=self._start + start) for start, end in spans]
        self._keep_only(text[rest_start:])
        self._start += rest_start
        return pieces

    def skip(self, line: str) -> list[Document]:
        """Replace a bad line with whitespace, so that the offsets after it stay true."""
        return self.add("\n".rjust(len(line))) if self.id else []

    def close(self) -> Document:
        last = self._piece("".join(self._lines).rstrip())
        if self._start:
            last = last._replace(start=self._start)
        self._reset()
        self._start = 0
        return last


def collect_documents(
    file: InputFile, ends_document: Callable[[str], object] | None, markers: str | None
) -> Rows:
    """Yield documents that run from a line with text up to the next line for which `ends_document` holds.

    If `ends_document` is None, the file is one document. `markers` is as for `InputFile.lines`, and has
    to match in every line that may end a document.
    """
    buffer = VerbatimBuffer(file.path) if file.is_verbatim else DocumentBuffer(file.path)
    if file.is_verbatim and ends_document is None:  # Offsets count from the top, and an empty file counts.
        buffer.id = f"{file.path}@0"
    previous_number = 0
    for number, offset, line, bad in file.lines(LONGEST_LINE, markers):
        is_new_line = number != previous_number
        previous_number = number
        if buffer.id and is_new_line and ends_document and ends_document(line):
            yield buffer.close()
        if bad:
            yield bad
            yield from buffer.skip(line)
        elif buffer.id or not line.isspace():
            buffer.id = buffer.id or f"{file.path}@{offset}"
            yield from buffer.add(line)
    if buffer.id:
        yield buffer.close()
