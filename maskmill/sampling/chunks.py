"""Cutting documents into chunks: the runs of tokens that each become one row."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.sampling.random_stream import scramble

_INDEX = np.dtype([("key", "<u8"), ("document", "<u8"), ("position", "<u4"), ("length", "<u2")])


@dataclass(frozen=True)
class Chunks:
    """N chunks, stored end to end with no padding."""

    tokens: np.ndarray  # (sum of lengths,)
    index: np.ndarray  # (N,) of: shuffle key, hash of the document, number within it, length

    def __len__(self) -> int:
        return len(self.index)

    @property
    def lengths(self) -> np.ndarray:
        return self.index["length"].astype(np.int64)

    @cached_property
    def _offsets(self) -> np.ndarray:
        return np.concatenate([[0], np.cumsum(self.lengths)])

    @property
    def starts(self) -> np.ndarray:
        return self._offsets[:-1]

    @staticmethod
    def concatenate(parts: Sequence["Chunks"]) -> "Chunks":
        return Chunks(np.concatenate([p.tokens for p in parts]), np.concatenate([p.index for p in parts]))

    def __getitem__(self, chosen: np.ndarray | slice) -> "Chunks":
        """The chunks that an array of indices, a mask or `start:stop` picks."""
        if isinstance(chosen, slice):
            return Chunks(
                self.tokens[self._offsets[chosen.start] : self._offsets[chosen.stop]], self.index[chosen]
            )
        starts = self.starts[chosen]
        lengths = self.lengths[chosen]
        width = int(lengths.max(initial=0))
        if 4 * lengths.sum() > width * len(lengths):  # Mostly full: copying whole rows is quickest.
            tokens = _Runs(self.tokens, width)[starts][within(lengths, width)]
        else:
            shifts = np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)
            tokens = self.tokens[np.arange(len(shifts)) + shifts]
        return Chunks(tokens, self.index[chosen])

    def keyed(self, seed: int, pass_number: int) -> "Chunks":
        """With shuffle keys that follow from the content alone, not from where it was read."""
        salt = scramble(scramble(np.array([seed], np.uint64)) + np.uint64(pass_number + 1))
        index = self.index.copy()
        index["key"] = scramble(scramble(index["document"] ^ salt) + index["position"])
        return Chunks(self.tokens, index)


def within(lengths: np.ndarray, width: int) -> np.ndarray:
    """(N, width) bool: the columns before each length."""
    return np.arange(width, dtype=np.uint16) < lengths.astype(np.uint16)[:, None]


class _Runs:
    """The `width` values from any position on, with zeros after the last."""

    def __init__(self, values: np.ndarray, width: int) -> None:
        self._padded = np.concatenate([values, np.zeros(width, values.dtype)])
        # As overlapping items, which NumPy copies whole.
        self._items = np.ndarray(
            len(values) + 1, f"V{width * values.itemsize}", self._padded, 0, (values.itemsize,)
        )

    def __getitem__(self, starts: np.ndarray) -> np.ndarray:
        """(N, width)."""
        return self._items[starts][:, None].view(self._padded.dtype)


class Grid:
    """Some chunks as the rows of a zero-padded matrix. Short ones would make the whole of it far larger
    than their tokens, so only the rows that are asked for are made."""

    def __init__(self, chunks: Chunks, width: int, order: np.ndarray | slice = slice(None)) -> None:
        self.width = width
        self.index = chunks.index[order]
        self.lengths = chunks.lengths[order]
        self._runs = _Runs(chunks.tokens, width)
        self._starts = chunks.starts[order]

    def __getitem__(self, chosen: np.ndarray) -> np.ndarray:
        rows = self._runs[self._starts[chosen]]
        lengths = self.lengths[chosen]
        short = np.flatnonzero(lengths < self.width)
        rows[short] *= within(lengths[short], self.width)
        return rows


def _chunk_lengths(lengths: np.ndarray, width: int, shortest: int) -> tuple[np.ndarray, np.ndarray]:
    """The length of every chunk, and the number of chunks in each text."""
    counts = ceil_div(lengths, width)
    sizes = np.full(counts.sum(), width)
    tails = np.cumsum(counts) - 1
    sizes[tails] = lengths - (counts - 1) * width
    if width > shortest:  # A tail too short for a row borrows a token from the chunk before it.
        needy = tails[(sizes[tails] < shortest) & (counts > 1)]
        sizes[needy - 1] -= 1
        sizes[needy] += 1
    return sizes, counts


def document_hashes(tokens: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(N,) uint64, for documents that are stored end to end."""
    edges = pairwise([0, *np.cumsum(lengths).tolist()])
    hashes = b"".join([hashlib.blake2b(tokens[a:b].data, digest_size=8).digest() for a, b in edges])
    return np.frombuffer(hashes, "<u8")


def cut(tokens: np.ndarray, lengths: np.ndarray, width: int, shortest: int) -> Chunks:
    """Cut documents, stored end to end, into chunks of up to `width` tokens. No token is left out."""
    lengths = lengths[lengths > 0]
    sizes, counts = _chunk_lengths(lengths, width, shortest)
    index = np.zeros(len(sizes), _INDEX)
    index["document"] = np.repeat(document_hashes(tokens, lengths), counts)
    index["position"] = np.arange(len(sizes)) - np.repeat(np.cumsum(counts) - counts, counts)
    index["length"] = sizes
    return Chunks(tokens, index)


def pack(chunks: Chunks, width: int, shortest: int) -> tuple[Chunks, Chunks]:
    """Join the short chunks into full ones.

    Also returns the seams: chunks of the same shape that are True where one text was joined to another.
    """
    is_short = chunks.lengths < width
    full = chunks[~is_short]
    short = chunks[is_short]
    seams = np.zeros(len(chunks.tokens), bool)
    if len(short):
        seams[len(full.tokens) + short.starts] = True
        sizes, _ = _chunk_lengths(np.array([len(short.tokens)]), width, shortest)
        middles = np.cumsum(sizes) - 1 - sizes // 2
        index = short.index[np.searchsorted(short.starts, middles, "right") - 1]
        index["length"] = sizes
        chunks = Chunks.concatenate([full, Chunks(short.tokens, index)])
    return chunks, Chunks(seams, chunks.index)
