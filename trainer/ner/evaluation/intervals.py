"""95% confidence intervals, from a jackknife that leaves out one cluster at a time.

A jackknife needs no seed, and takes one pass over the clusters where a bootstrap takes a thousand.
"""

import math
from collections.abc import Sequence

import numpy as np

from trainer.ner.evaluation.verdicts import Verdict

Interval = tuple[float, float]

_Z = 1.959964  # The 97.5% quantile of the normal distribution.


def _t_quantile(clusters: int) -> float:
    """Returns the 97.5% quantile of Student's t for this many clusters, by the Cornish-Fisher expansion."""
    freedom = max(1, clusters - 1)
    first_order = (_Z**3 + _Z) / 4
    second_order = (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96
    return _Z + first_order / freedom + second_order / freedom**2


def _leave_one_out(right: np.ndarray, total: np.ndarray) -> np.ndarray:
    """Returns the share that is right without each cluster in turn. All arrays are (clusters,)."""
    return (right.sum() - right) / np.maximum(total.sum() - total, 1)


def _jackknife_variance(estimates: np.ndarray) -> float:
    return float((len(estimates) - 1) * estimates.var())


def proportion_interval(right: np.ndarray, total: np.ndarray) -> Interval:
    """Returns an interval for `right.sum() / total.sum()`, given both counts for each cluster.

    It is Wilson's interval for the effective sample size: the number of independent trials that would vary
    as much as these clusters do. So it stays within [0, 1], and keeps a width when everything is right.
    """
    right = right[total > 0]
    total = total[total > 0]
    if not len(total):
        return 0.0, 1.0
    sample_size = float(total.sum())
    share = float(right.sum()) / sample_size
    variance = _jackknife_variance(_leave_one_out(right, total))
    if variance > 0 and 0 < share < 1:
        sample_size = min(sample_size, share * (1 - share) / variance)

    shrinkage = _t_quantile(len(total)) ** 2 / sample_size
    centre = share + shrinkage / 2
    margin = math.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4)
    low = (centre - margin) / (1 + shrinkage)
    high = (centre + margin) / (1 + shrinkage)
    return min(max(low, 0.0), share), max(min(high, 1.0), share)  # Rounding must not exclude the share.


def _count_by_cluster(verdicts: Sequence[Verdict], size: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Returns how many verdicts of each cluster are right, and how many it has."""
    clusters = np.array([verdict.cluster for verdict in verdicts], int)
    is_right = np.array([verdict.is_right for verdict in verdicts], bool)
    total = np.bincount(clusters, minlength=size)
    return np.bincount(clusters[is_right], minlength=len(total)), total


def _f1_of_jaccard(jaccard: np.ndarray) -> np.ndarray:
    return 2 * jaccard / (1 + jaccard)


def f1_interval(verdicts: Sequence[Verdict]) -> list[float]:
    """Returns the two ends of an interval for the F1.

    F1 is no proportion, but it rises with one: the Jaccard index, or the share of verdicts that are right.
    """
    jaccard_interval = proportion_interval(*_count_by_cluster(verdicts))
    return _f1_of_jaccard(np.array(jaccard_interval)).tolist()


def difference_margin(first: Sequence[Verdict], second: Sequence[Verdict]) -> float:
    """Returns half the width of an interval for the difference in F1 between two taggers on one file.

    Each cluster is left out of both at once, so text that is hard for both adds no noise.
    """
    clusters = sorted({verdict.cluster for verdict in [*first, *second]})
    if len(clusters) < 2:
        return 1.0
    size = clusters[-1] + 1
    first_f1 = _f1_of_jaccard(_leave_one_out(*_count_by_cluster(first, size)))
    second_f1 = _f1_of_jaccard(_leave_one_out(*_count_by_cluster(second, size)))
    variance = _jackknife_variance((first_f1 - second_f1)[clusters])
    return _t_quantile(len(clusters)) * math.sqrt(variance)
