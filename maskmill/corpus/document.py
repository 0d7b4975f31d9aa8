"""A document, and cutting a very long one into pieces at the same places whatever format it came in."""

import zlib
from collections.abc import Iterable, Iterator
from itertools import starmap
from typing import NamedTuple

from maskmill.corpus.tally import Tally

LONGEST_DOCUMENT = 4_000_000  # Characters.


class Document(NamedTuple):
    id: str
    text: str
    source: str = ""  # The file that it came from.

    def piece(self, number: int, text: str) -> "Document":
        return Document(f"{self.id}+{number}" if number else self.id, text, self.source)


def cut(text: str) -> list[str]:
    """All pieces but the last stay as they are, however the text goes on."""
    text, pieces, at = text.lstrip(), [], 0
    while len(text) - at > LONGEST_DOCUMENT:
        limit = at + LONGEST_DOCUMENT
        space = max(text.rfind(blank, limit - LONGEST_DOCUMENT // 2, limit + 1) for blank in " \n")
        end = space if space >= 0 else limit
        pieces.append(text[at:end])
        at = end + (space >= 0)
    return [*pieces, text[at:]]


def in_pieces(documents: Iterable[Document], tally: Tally) -> Iterator[Document]:
    """Documents as they are tokenized: not empty, LF line ends, no blanks around them, and not too long."""
    for document in documents:
        text = document.text.strip()
        if "\r" in text:
            text = text.replace("\r\n", "\n").replace("\r", "\n")
        if not text:
            tally.counts["empty_documents"] += 1
        elif len(text) > LONGEST_DOCUMENT:
            yield from starmap(document.piece, enumerate(filter(None, map(str.strip, cut(text)))))
        else:
            yield document if text is document.text else document.piece(0, text)


def id_hash(id: str) -> int:
    """The same in every process, unlike `hash`."""
    return zlib.crc32(ascii(id).encode())


def cost(document: Document) -> int:
    """In characters. Very short documents cost more than their text."""
    return len(document.text) + 32


def in_batches(documents: Iterable[Document], characters: int) -> Iterator[list[Document]]:
    batch, size = [], 0
    for document in documents:
        batch.append(document)
        size += cost(document)
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
