"""Precision against recall, and the `--min-score` that reaches a precision."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trainer.ner.evaluation.calibration import predicted_arrays
from trainer.ner.evaluation.intervals import proportion_interval
from trainer.ner.evaluation.verdicts import Verdict

_MOST_POINTS = 200


class OperatingPoint(NamedTuple):
    """How a tagger does when it keeps only the entities that score at least `min_score`."""

    min_score: float
    precision: float
    recall: float
    precision_at_least: float  # The lower end of the precision's interval.


def precision_recall_curve(verdicts: Sequence[Verdict]) -> list[OperatingPoint]:
    """Returns operating points at evenly spaced quantiles of the scores, from the lowest `min_score` up."""
    scores, is_right, clusters = predicted_arrays(verdicts)
    if not len(scores):
        return []
    support = sum(verdict.is_gold for verdict in verdicts)
    quantiles = np.quantile(scores, np.arange(_MOST_POINTS) / _MOST_POINTS, method="lower")
    curve = []
    for min_score in np.unique(quantiles).tolist():
        is_kept = scores >= min_score
        kept = np.bincount(clusters, weights=is_kept)  # (clusters,)
        right = np.bincount(clusters, weights=is_kept & is_right)  # (clusters,)
        precision = float(right.sum() / kept.sum())
        recall = float(right.sum() / max(1, support))
        precision_at_least, _ = proportion_interval(right, kept)
        curve.append(OperatingPoint(min_score, precision, recall, precision_at_least))
    return curve


def choose_threshold(curve: Sequence[OperatingPoint], precision: float) -> OperatingPoint | None:
    """Returns the point with the most recall whose whole interval reaches `precision`, if there is one."""
    return next((point for point in curve if point.precision_at_least >= precision), None)


def why_no_threshold(curve: Sequence[OperatingPoint], precision: float) -> str:
    """Returns a message for the user about a curve on which `choose_threshold` found no point."""
    supported = max((point.precision_at_least for point in curve), default=0.0)
    limit = f"The most that it supports is {np.floor(supported * 100) / 100:.2f}."
    if any(point.precision >= precision for point in curve):
        return (
            f"The file is too small to tell which --min-score gives a precision of {precision:g} on new "
            f"text. {limit} Label more documents, or ask for less."
        )
    return (
        f"No --min-score gives a precision of {precision:g} on this file. {limit} Improve the tagger, or "
        "ask for less."
    )
