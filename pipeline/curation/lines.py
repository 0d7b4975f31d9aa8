"""Counting and removing repeated lines. Surrounding whitespace is ignored, and empty lines always stay."""

import hashlib
from collections.abc import Sequence
from itertools import chain, compress, islice

import numpy as np

from maskmill.corpus.document import Document
from pipeline.curation.arrays import distinct_pairs, look_up

_BLANK = 0


def _hash(line: str) -> bytes:
    text = line.strip()
    return hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest() if text else bytes(8)


def _split(documents: Sequence[Document]) -> tuple[list[list[str]], np.ndarray]:
    """Return each document's lines, and the hashes of all the lines."""
    lines = [document.text.split("\n") for document in documents]
    return lines, np.frombuffer(b"".join(map(_hash, chain.from_iterable(lines))), "<u8")


def count_lines(documents: Sequence[Document]) -> tuple[np.ndarray, np.ndarray]:
    """Return the hash of each different line, and the number of documents that have it."""
    lines, hashes = _split(documents)
    owners = np.repeat(np.arange(len(lines), dtype=np.uint64), list(map(len, lines)))
    once_a_document = distinct_pairs(np.column_stack([hashes, owners])[hashes != _BLANK])[:, 0]
    return np.unique(once_a_document, return_counts=True)


def without_lines(documents: Sequence[Document], unwanted: np.ndarray) -> tuple[list[Document], int]:
    """Return the documents without the lines that have these sorted hashes, and how many lines went."""
    lines, hashes = _split(documents)
    removed = look_up(unwanted, hashes)[1]
    stays = iter((~removed).tolist())
    texts = ["\n".join(compress(each, list(islice(stays, len(each))))).strip() for each in lines]
    return [d._replace(text=text) for d, text in zip(documents, texts, strict=True)], int(removed.sum())
