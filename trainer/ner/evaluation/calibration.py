"""Making an entity's score the probability that it is right, and measuring how close it is."""

from collections.abc import Sequence

import numpy as np

from maskmill.tagging.viterbi import sigmoid
from trainer.ner.evaluation.verdicts import Verdict

UNCALIBRATED = (1.0, 0.0)

_BINS = 10
_SCORE_MARGIN = 5e-5  # Scores have four decimals, so 0 and 1 stand for anything this close to them.
_PRIOR_STRENGTH = np.array([4.0, 1.0])  # How firmly the slope and the intercept are held at `UNCALIBRATED`.
_SMALLEST_SLOPE = 0.05  # A positive slope keeps the entities in their order.
_MOST_NEWTON_STEPS = 100


def predicted_arrays(verdicts: Sequence[Verdict]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns the score of each predicted entity, whether it is right, and its cluster."""
    predicted = [verdict for verdict in verdicts if verdict.is_predicted]
    scores = np.array([verdict.score for verdict in predicted], float)
    is_right = np.array([verdict.is_gold for verdict in predicted], bool)
    clusters = np.array([verdict.cluster for verdict in predicted], int)
    return scores, is_right, clusters


def calibration_error(verdicts: Sequence[Verdict]) -> float:
    """Returns the expected calibration error: the mean gap between score and precision, in ten equal bins."""
    scores, is_right, _ = predicted_arrays(verdicts)
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    gaps = np.bincount(bins, weights=scores - is_right)
    return float(np.abs(gaps).sum() / max(1, len(scores)))


def _log_odds(scores: np.ndarray) -> np.ndarray:
    scores = np.clip(scores, _SCORE_MARGIN, 1 - _SCORE_MARGIN)
    return np.log(scores) - np.log1p(-scores)


def fit_calibration(verdicts: Sequence[Verdict]) -> tuple[float, float]:
    """Fits Platt scaling to uncalibrated scores. Returns the slope and the intercept for their log-odds.

    This is a logistic regression, solved by Newton's method. A weak prior keeps it finite on a dev set
    where every entity is right, and close to no change on a very small one.
    """
    scores, is_right, _ = predicted_arrays(verdicts)
    features = np.stack([_log_odds(scores), np.ones_like(scores)], axis=1)  # (entities, 2)
    weights = np.zeros(2)  # The curvature is greatest here, so the steps don't overshoot.
    for _ in range(_MOST_NEWTON_STEPS):
        probabilities = sigmoid(features @ weights)  # (entities,)
        gradient = features.T @ (probabilities - is_right) + _PRIOR_STRENGTH * (weights - UNCALIBRATED)
        curvature = probabilities * (1 - probabilities)  # (entities,)
        hessian = (features.T * curvature) @ features + np.diag(_PRIOR_STRENGTH)  # (2, 2)
        step = np.linalg.solve(hessian, gradient)
        weights -= step
        if np.abs(step).max() < 1e-8:
            break
    slope, intercept = weights.round(4).tolist()
    return max(slope, _SMALLEST_SLOPE), intercept
