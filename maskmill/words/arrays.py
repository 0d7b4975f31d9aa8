"""Ragged arrays, kept as flat values and the length of each row."""

from collections.abc import Iterable, Sequence
from itertools import chain

import numpy as np


def lengths_of(rows: Iterable[Sequence[object]]) -> np.ndarray:
    return np.fromiter(map(len, rows), np.int64)


def row_starts(lengths: np.ndarray) -> np.ndarray:
    """Returns where each row starts when rows of these lengths lie end to end."""
    return lengths.cumsum() - lengths


def row_bounds(lengths: np.ndarray) -> np.ndarray:
    """Returns `row_starts`, and then the total length."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=bounds[1:])
    return bounds


def concat_ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Returns `range(start, start + length)` for each pair, concatenated."""
    shifts = (starts - row_starts(lengths)).repeat(lengths)
    return np.arange(len(shifts)) + shifts


def gather_rows(rows: Sequence[Sequence[int]], indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns `rows[index]` for each index, concatenated, and the length of each."""
    lengths = lengths_of(rows)
    values = np.fromiter(chain.from_iterable(rows), np.int32)
    chosen_lengths = lengths[indices]
    return values[concat_ranges(row_starts(lengths)[indices], chosen_lengths)], chosen_lengths
