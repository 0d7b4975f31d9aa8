"""Which dataset each row of a mixture comes from."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

_MAX_CYCLE = 10_000
_ROUNDING_TOLERANCE = 0.01


def _rows_per_cycle(weights: Sequence[float]) -> np.ndarray:
    """Return the weights as whole numbers of rows in a short cycle, unless that would distort a share.

    Whole numbers make the order repeat exactly, and stored runs resume in that order.
    """
    relative_weights = np.array(weights, np.float64) / max(weights)
    shares = relative_weights / relative_weights.sum()
    fractions = [Fraction(share).limit_denominator(_MAX_CYCLE) for share in shares]
    cycle = min(math.lcm(*(fraction.denominator for fraction in fractions)), _MAX_CYCLE)
    counts = np.array([max(1, round(fraction * cycle)) for fraction in fractions])
    is_faithful = np.allclose(counts / counts.sum(), shares, rtol=_ROUNDING_TOLERANCE, atol=0)
    return counts if is_faithful else shares


class RowOrder:
    """Interleaves datasets in proportion to their weights, as evenly as possible.

    Row k of a dataset with r rows per cycle is due at the time (k + 0.5) / r, and the mixture takes rows in
    order of their due times. So any stretch of the order can be computed without the rows before it.
    """

    def __init__(self, weights: Sequence[float], are_sizes: bool = False) -> None:
        """If the weights `are_sizes`, each epoch of the mixture has every row of every dataset once."""
        self._rates = np.array(weights) if are_sizes else _rows_per_cycle(weights)
        self.shares = self._rates / self._rates.sum()

    def _next_datasets(self, taken: np.ndarray, count: int) -> np.ndarray:
        """Return the dataset of each of the next `count` rows, once `taken` rows of each have been used."""
        row_numbers = taken[:, None] + np.arange(count)  # (datasets, count)
        with np.errstate(divide="ignore", over="ignore"):  # A vanishing share is simply never due.
            due_times = (row_numbers + 0.5) / self._rates[:, None]
        earliest = np.argsort(due_times, axis=None, kind="stable")[:count]
        return earliest // count

    def rows_taken(self, position: int) -> np.ndarray:
        """Return how many of the mixture's first `position` rows come from each dataset."""
        datasets = len(self.shares)
        # Rounding errs by at most half a row per dataset, so this stops just short of `position`.
        taken = np.floor(max(0, position - datasets) * self.shares + 0.5).astype(np.int64)
        remaining = self._next_datasets(taken, position - taken.sum())
        return taken + np.bincount(remaining, minlength=datasets)

    def datasets_at(self, position: int, count: int) -> np.ndarray:
        """Return the dataset of each of `count` rows of the mixture, starting at row `position`."""
        return self._next_datasets(self.rows_taken(position), count)
