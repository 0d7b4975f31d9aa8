"""Randomness that is the same on every machine.

NumPy promises a stable stream only for a bit generator's raw output, so nothing else is used.
"""

import numpy as np

from maskmill.base.arithmetic import ceil_div


class RandomStream:
    """A stream of random 64-bit words, named by a few non-negative integers."""

    def __init__(self, *name: int, skip: int = 0) -> None:
        self._bits = np.random.PCG64(name).advance(skip)

    def words(self, *shape: int) -> np.ndarray:
        return self._bits.random_raw(shape)

    def uniform(self, count: int) -> np.ndarray:
        """Returns floats from 0 to 1."""
        return self.words(count) / 2.0**64

    def shorts(self, rows: int, columns: int) -> np.ndarray:
        return self.words(rows, ceil_div(columns, 4)).view("<u2")[:, :columns]

    def permutation(self, size: int) -> np.ndarray:
        return np.argsort(self.words(size), kind="stable")


def scramble(values: np.ndarray) -> np.ndarray:
    """A one-to-one hash of uint64 values (the SplitMix64 finalizer)."""
    values = (values ^ (values >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> 27)) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> 31)
