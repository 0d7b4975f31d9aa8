"""Finding the names that share the most character trigrams with a mention.

A trigram weighs its inverse document frequency, squared. A name's score is a weighted geometric mean of two
shares: how much of the name is in the mention, and how much of the mention is in the name. The first counts
for more. "Severe gout" is gout, but "gout" is not "juvenile gout".
"""

from collections.abc import Sequence

import numpy as np

from maskmill.words.arrays import concat_ranges, lengths_of

_NAME_EXPONENT = 0.75
_HASH_BITS = 22
_RARITY_BITS = 10
_NAMES_AT_ONCE = 50_000
# A name is indexed by its rarest trigrams, up to a share of its weight, so that common ones cost nothing. It
# is scored only if a mention has enough of those. Any other has less than 0.55 of it, and scores under 0.64.
_INDEXED_SHARE = 0.85
_NEEDED_SHARE = 0.4


def _trigrams(keys: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the hash of the trigram around each character of each word, and the index of its key."""
    characters = np.frombuffer(f" {' '.join(keys)} ".encode("utf-32-le"), np.uint32).astype(np.uint64)
    packed = characters[:-2] << 42 | characters[1:-1] << 21 | characters[2:]
    # Fibonacci hashing, twice over so that every bit counts.
    for _ in range(2):
        packed = (packed ^ packed >> 29) * np.uint64(0x9E3779B97F4A7C15)
    hashes = (packed >> (64 - _HASH_BITS)).astype(np.int32)
    owners = np.repeat(np.arange(len(keys)), lengths_of(keys) + 1)[:-1]
    is_in_word = characters[1:-1] != ord(" ")
    return hashes[is_in_word], owners[is_in_word]


def _weight(count: np.ndarray | int, key_count: int) -> np.ndarray:
    return (1 + np.log1p(key_count / (1 + count))) ** 2


class TrigramIndex:
    """The trigrams of some keys, none of which may be empty."""

    def __init__(self, keys: Sequence[str]) -> None:
        chunks = [keys[start : start + _NAMES_AT_ONCE] for start in range(0, len(keys), _NAMES_AT_ONCE)]
        counts = np.zeros(1 << _HASH_BITS, np.int32)
        for chunk in chunks:
            hashes, in_chunk = np.unique(_trigrams(chunk)[0], return_counts=True)
            counts[hashes] += in_chunk
        self._weights = np.full(len(counts), _weight(0, len(keys)), np.float32)
        self._weights[counts > 0] = _weight(counts[counts > 0], len(keys))

        trigrams, lengths, totals, is_indexed = map(
            np.concatenate, zip(*map(self._rarest_first, chunks), strict=True)
        )
        self._trigrams = trigrams  # Those of each key in turn.
        self._lengths = lengths  # (keys,)
        self._starts = lengths.cumsum() - lengths
        self._totals = totals  # (keys,): the weight of each
        owners = np.repeat(np.arange(len(keys), dtype=np.int32), lengths)
        postings = np.sort(trigrams[is_indexed].astype(np.int64) << 32 | owners[is_indexed])
        self._posted_trigrams = (postings >> 32).astype(np.int32)
        self._posted_keys = postings.astype(np.int32)
        self._needed = _NEEDED_SHARE * totals

    def _rarest_first(self, keys: Sequence[str]) -> tuple[np.ndarray, ...]:
        """Return each key's distinct trigrams, their number, their total weight, and which are indexed."""
        hashes, owners = _trigrams(keys)
        commonness = (1 << _RARITY_BITS) - 1 - self._weights[hashes].astype(np.int64)
        packed = np.sort((owners << _RARITY_BITS | commonness) << _HASH_BITS | hashes)
        packed = packed[np.append(True, packed[1:] != packed[:-1])]
        hashes = (packed & (1 << _HASH_BITS) - 1).astype(np.int32)
        owners = packed >> (_RARITY_BITS + _HASH_BITS)

        weights = self._weights[hashes].astype(np.float64)
        totals = np.bincount(owners, weights)
        weight_before = weights.cumsum() - weights - (totals.cumsum() - totals)[owners]
        return hashes, np.bincount(owners), totals, weight_before < _INDEXED_SHARE * totals[owners]

    def search(self, key: str) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of the keys that may be like this one, and their scores from 0 to 1."""
        hashes = np.array(sorted(set(_trigrams([key])[0].tolist())), np.int32)
        weights = self._weights[hashes]
        firsts = self._posted_trigrams.searchsorted(hashes)
        ends = self._posted_trigrams.searchsorted(hashes, "right")
        posted = np.concatenate(
            [self._posted_keys[each] for each in map(slice, firsts.tolist(), ends.tolist())]
        )
        indexed_weight = np.bincount(posted, weights.repeat(ends - firsts), len(self._needed))
        candidates = np.flatnonzero(indexed_weight >= self._needed)
        if not len(candidates):
            return candidates, np.zeros(0)

        lengths = self._lengths[candidates]
        theirs = self._trigrams[concat_ranges(self._starts[candidates], lengths)]
        nearest = hashes[:-1].searchsorted(theirs)
        shared = np.add.reduceat(weights[nearest] * (hashes[nearest] == theirs), lengths.cumsum() - lengths)
        of_name = shared / self._totals[candidates]
        of_mention = shared / weights.sum()
        return candidates, of_name**_NAME_EXPONENT * of_mention ** (1 - _NAME_EXPONENT)
