"""How similar documents are: the Jaccard index of their token 5-grams, and MinHash buckets to find pairs."""

import numpy as np

from maskmill.sampling.random_stream import RandomStream
from pipeline.curation.arrays import distinct, hash_columns, is_first, ngrams

BINS = 128
_BIN_BITS = 7
_SHINGLE = 5
_EMPTY = np.iinfo(np.uint64).max
_ROUNDS = ([0], [1], range(2, 4), range(4, 8), range(8, 16), range(16, 32))
_MULTIPLIERS = RandomStream(0).words(32) | np.uint64(1)
_MOST_MISSED = 0.005
_HASH_BITS = 44  # Of a 5-gram, when the number of its document takes the rest of a word.


def sketch(tokens: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """(N, BINS) uint64. Two documents agree in a bin with a probability of about their Jaccard index.

    Each 5-gram is hashed to one bin, which keeps its least value. A short document leaves bins empty, so its
    5-grams are hashed again, in up to 32 rounds, and a value of an earlier round beats any of a later one.
    """
    shingles, owners = ngrams(tokens, lengths, _SHINGLE)
    bins = np.full((len(lengths), BINS), _EMPTY, np.uint64)
    for rounds in _ROUNDS:
        first_bins = owners * BINS
        for number in rounds:
            hashes = shingles * _MULTIPLIERS[number]
            places = first_bins + (hashes >> (64 - _BIN_BITS)).view(np.int64)
            np.minimum.at(bins.reshape(-1), places, hashes << _BIN_BITS >> 8 | np.uint64(number << 56))
        unfinished = (bins == _EMPTY).any(1)[owners]
        shingles = shingles[unfinished]
        owners = owners[unfinished]
    return bins


def band_width(threshold: float) -> int:
    """The widest bands that nearly always bring a pair at the threshold into one bucket."""
    widths = [w for w in range(1, BINS + 1) if (1 - threshold**w) ** (BINS // w) <= _MOST_MISSED]
    return max(widths, default=1)


def buckets(sketches: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray]:
    """The hash of each band that is not empty, and the number of its document."""
    bands = sketches[:, : BINS // width * width].reshape(len(sketches), width, -1)  # (N, width, bands)
    filled = (bands != _EMPTY).any(1)
    hashes = hash_columns(bands[:, row] for row in range(width)) + np.arange(bands.shape[2], dtype=np.uint64)
    return hashes[filled], filled.nonzero()[0]


def _shingle_sets(tokens: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    shingles, owners = ngrams(tokens, lengths, _SHINGLE)
    return distinct(owners.view(np.uint64) << _HASH_BITS | shingles >> (64 - _HASH_BITS))


def jaccard(left: tuple[np.ndarray, np.ndarray], right: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """(N,) for N pairs, under a million, given as tokens and lengths. It is 0 where there is no 5-gram."""
    both = np.sort(np.concatenate([_shingle_sets(*left), _shingle_sets(*right)]))
    owners = (both >> _HASH_BITS).view(np.int64)
    first = is_first(both)
    count = len(left[1])
    union = np.bincount(owners[first], minlength=count)
    return np.bincount(owners[~first], minlength=count) / np.maximum(union, 1)
