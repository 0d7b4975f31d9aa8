"""The layout of a row, and of a batch of rows."""

from dataclasses import dataclass

import numpy as np

from maskmill.sampling.chunks import Grid, within
from maskmill.sampling.pairing import Pairing
from maskmill.sampling.vocabulary import SpecialTokens

Batch = tuple[tuple[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


@dataclass(frozen=True)
class Rows:
    masked: np.ndarray  # (N, L)
    selected: np.ndarray  # (N, L)
    original: np.ndarray  # (N, L)
    segments: np.ndarray  # (N, L)
    has_next: np.ndarray  # (N,)

    def __len__(self) -> int:
        return len(self.masked)

    def as_batch(self) -> Batch:
        """((masked_sequence, segment_ids), (combined_label, has_next))."""
        label = np.stack([self.original, self.selected], axis=-1).astype(np.int64)
        inputs = self.masked.astype(np.int64), self.segments.astype(np.int64)
        return inputs, (label, self.has_next.astype(np.float32)[:, None])


Framed = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Rows before masking: the original ids, the segment ids and has_next."""


def frame_pairs(tokens: Grid, pairing: Pairing, chosen: np.ndarray, special: SpecialTokens) -> Framed:
    """`[CLS] A [SEP] B [SEP]` and padding, for the chosen chunks."""
    split = pairing.split[chosen]
    b_from = pairing.b_from[chosen]
    chunks = tokens[chosen]
    ends = tokens.lengths[b_from]
    width = tokens.width
    rows = np.full((len(chosen), width + 3), special.pad, chunks.dtype)
    rows[:, 2:-1] = tokens[b_from]
    rows[:, 1:-2] ^= (rows[:, 1:-2] ^ chunks) * within(split, width)  # `np.where`, at a fifth of its cost.
    short = np.flatnonzero(ends < width)
    rows[short] = np.where(within(ends[short] + 2, width + 3), rows[short], special.pad)
    each = np.arange(len(chosen))
    rows[:, 0] = special.cls
    rows[each, split + 1] = rows[each, ends + 2] = special.sep
    return rows, within(ends + 3, width + 3) & ~within(split + 2, width + 3), b_from == chosen


def frame_singles(tokens: np.ndarray, lengths: np.ndarray, special: SpecialTokens) -> Framed:
    """`[CLS] text [SEP]` and padding."""
    count, width = tokens.shape
    rows = np.full((count, width + 2), special.pad, tokens.dtype)
    np.copyto(rows[:, 1:-1], tokens, where=within(lengths, width))
    rows[:, 0] = special.cls
    rows[np.arange(count), lengths + 1] = special.sep
    return rows, np.zeros(rows.shape, bool), np.ones(count, bool)
