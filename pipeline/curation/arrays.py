"""Array operations that the searches share. Sequences lie end to end, beside an array of their lengths."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from maskmill.sampling.random_stream import scramble

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)


def hash_columns(columns: Iterator[np.ndarray]) -> np.ndarray:
    """Return one uint64 for each row of some equally long columns of unsigned integers."""
    hashes = next(columns) + np.uint64(1)
    for column in columns:
        hashes *= _MULTIPLIER
        hashes += column
    return scramble(hashes)


def ngrams(values: np.ndarray, lengths: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the hash of every run of `size` values within a sequence, and the number of that sequence."""
    count = max(0, len(values) - size + 1)
    values = values.astype(np.uint64, copy=False)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    inside = owners[:count] == owners[size - 1 :]
    return hash_columns(values[at : at + count] for at in range(size))[inside], owners[:count][inside]


def slices(weights: np.ndarray, limit: int) -> Iterator[slice]:
    """Yield consecutive slices of about `limit` in weight, so that work stays in the processor's cache."""
    starts = np.flatnonzero(np.diff((np.cumsum(weights) - weights) // limit, prepend=-1))
    return (slice(start, end) for start, end in pairwise([*starts.tolist(), len(weights)]))


def is_first(ordered: np.ndarray) -> np.ndarray:
    """Return (N,) bool: where each value of a sorted array first appears."""
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return first


def distinct(values: np.ndarray) -> np.ndarray:
    """Return the sorted distinct values. `np.unique` is several times slower on hashes."""
    ordered = np.sort(values)
    return ordered[is_first(ordered)]


def distinct_pairs(pairs: np.ndarray) -> np.ndarray:
    """Return the distinct rows of an (N, 2) array, sorted."""
    ordered = pairs[np.lexsort((pairs[:, 1], pairs[:, 0]))]
    return ordered[is_first(ordered[:, 0]) | is_first(ordered[:, 1])]


def look_up(ordered: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each wanted value first stands in a sorted array, and whether it is there at all."""
    at = np.searchsorted(ordered, wanted)
    found = at < len(ordered)
    found[found] = ordered[at[found]] == wanted[found]
    return at, found
