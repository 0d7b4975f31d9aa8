"""Ragged arrays, kept as flat values and the length of each row."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np


def lengths_of(rows: Iterable[Sequence[object]]) -> np.ndarray:
    return np.fromiter(map(len, rows), np.int64)


def row_starts(lengths: np.ndarray) -> np.ndarray:
    """Returns where each row starts when rows of these lengths lie end to end."""
    return lengths.cumsum() - lengths


def concat_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Returns `range(start, start + length)` for each pair, concatenated."""
    shifts = starts - row_starts(lengths)
    return np.arange(lengths.sum()) + shifts.repeat(lengths)


def gather_rows(rows: Sequence[Sequence[int]], indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns `rows[index]` for each index, concatenated, and the length of each."""
    lengths = lengths_of(rows)
    values = np.fromiter(chain.from_iterable(rows), np.int32)
    positions = concat_ranges(row_starts(lengths)[indices], lengths[indices])
    return values[positions], lengths[indices]
