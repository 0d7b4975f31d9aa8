"""A document, and how a very long one is cut into pieces at the same places in every format."""

import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from maskmill.base.batches import batches_by_size
from maskmill.corpus.tally import Tally

LONGEST_DOCUMENT = 4_000_000  # Characters.


class Document(NamedTuple):
    """A text from a corpus. The last two fields are set only by `read_whole_documents`."""

    id: str
    text: str
    source: str = ""  # The file that it came from.
    start: int = 0  # For a piece of a huge document: the offset of the piece in the whole.
    markup_spans: np.ndarray | None = None  # For a web page, (len(text), 2): each character's span in it.

    def piece(self, number: int, text: str) -> "Document":
        """Return a piece of this document. The first keeps the id; the others get `ID+1` and so on."""
        return Document(f"{self.id}+{number}" if number else self.id, text, self.source)

    def stored_span(self, start: int, end: int) -> tuple[int, int]:
        """Convert the offsets of some words in `text` to offsets in the document as the user stores it."""
        if self.markup_spans is not None:
            return int(self.markup_spans[start, 0]), int(self.markup_spans[end - 1, 1])
        return self.start + start, self.start + end


def cut_at_whitespace(text: str, longest: int) -> Iterator[tuple[int, int]]:
    """Yield the (start, end) of pieces of at most `longest` characters, cut at whitespace where possible.

    Appending to the text can change only the last piece, so a stream can be cut as it arrives.
    """
    start = 0
    while len(text) - start > longest:
        limit = start + longest
        separator = max(text.rfind(whitespace, limit - longest // 2, limit + 1) for whitespace in " \n")
        if separator >= 0:
            yield start, separator
            start = separator + 1
        else:
            yield start, limit
            start = limit
    yield start, len(text)


def split_long_text(text: str) -> list[str]:
    """Return the pieces of a text, each short enough to tokenize."""
    text = text.lstrip()
    return [text[start:end] for start, end in cut_at_whitespace(text, LONGEST_DOCUMENT)]


def in_pieces(documents: Iterable[Document], tally: Tally) -> Iterator[Document]:
    """Yield documents ready to tokenize: stripped, with LF line ends, and neither empty nor too long."""
    for document in documents:
        text = document.text.strip()
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if not text:
            tally.counts["empty_documents"] += 1
        elif len(text) > LONGEST_DOCUMENT:
            pieces = filter(None, map(str.strip, split_long_text(text)))
            for number, piece in enumerate(pieces):
                yield document.piece(number, piece)
        elif text is document.text:
            yield document
        else:
            yield document.piece(0, text)


def id_hash(id: str) -> int:
    """Return a hash of an id that, unlike `hash`, is the same in every process."""
    return zlib.crc32(ascii(id).encode())


def cost(document: Document) -> int:
    """Estimate the work on a document, in characters: its length plus a fixed overhead."""
    return len(document.text) + 32


def in_batches(documents: Iterable[Document], characters: int) -> Iterator[list[Document]]:
    """Group documents, in order, into batches whose cost just reaches `characters`."""
    return batches_by_size(documents, cost, characters)
