"""Noticing from a sample how much of a corpus repeats, at a cost that every build can pay."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pipeline.curation.arrays import distinct, distinct_pairs, hash_columns, look_up
from pipeline.curation.tokenized import TokenizedBatch

_SIZE = 13
# Shares of all positions.
_MOST_ANCHORS = 1 / 32
_FEWEST_ANCHORS = 1 / 512


@dataclass(frozen=True)
class NgramSample:
    """Hashes of token 13-grams, once for each document that has them. The tokens decide which are taken,
    so a 13-gram that is sampled in one document is sampled in all."""

    train: np.ndarray
    validation: np.ndarray

    @staticmethod
    def of(batch: TokenizedBatch, is_validation: np.ndarray, share: float) -> "NgramSample":
        """Takes about that share of the 13-grams. Only those at anchors, the places that a quick hash of
        two tokens picks, are hashed in full."""
        short = batch.tokens.astype(np.uint16, copy=False)
        anchors = min(max(share, _FEWEST_ANCHORS), _MOST_ANCHORS)
        quick = short[:-1] * np.uint16(40503) + short[1:] * np.uint16(25033)
        starts = np.flatnonzero(quick < round(anchors * 2**16))
        ends = np.cumsum(batch.lengths)
        owners = np.searchsorted(ends, starts, "right")
        inside = starts + _SIZE <= ends[owners]
        starts = starts[inside]
        owners = owners[inside]
        hashes = hash_columns(batch.tokens[at:].take(starts) for at in range(_SIZE))
        taken = hashes >> 32 < share / anchors * 2**32
        hashes, owners = distinct_pairs(np.column_stack([hashes[taken], owners[taken].view(np.uint64)])).T
        return NgramSample(hashes[~is_validation[owners]], hashes[is_validation[owners]])


def repetition_stats(samples: Iterable[NgramSample]) -> dict[str, int]:
    samples = list(samples)
    none = np.zeros(0, np.uint64)
    train = np.sort(np.concatenate([none, *(sample.train for sample in samples)]))
    validation = np.concatenate([none, *(sample.validation for sample in samples)])
    total = len(train) + len(validation)
    return {
        "total": total,
        "repeated": total - len(distinct(np.concatenate([train, validation]))),
        "validation": len(validation),
        "validation_in_train": int(look_up(train, validation)[1].sum()),
    }
