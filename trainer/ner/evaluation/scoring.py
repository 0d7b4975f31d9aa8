"""Precision, recall and F1 by entity, overall and for parts of a file."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain

from trainer.ner.data.seen_text import SeenText
from trainer.ner.evaluation.calibration import calibration_error
from trainer.ner.evaluation.intervals import difference_margin, f1_interval
from trainer.ner.evaluation.mistakes import KINDS, find_mistakes
from trainer.ner.evaluation.outcomes import Outcome
from trainer.ner.evaluation.verdicts import Clusters, Verdict, judge
from trainer.types import Scores


def measure(verdicts: Sequence[Verdict]) -> Scores:
    """Returns micro-averaged precision, recall and F1, the number of gold entities, and the F1's interval."""
    right = sum(verdict.is_right for verdict in verdicts)
    predicted = sum(verdict.is_predicted for verdict in verdicts)
    support = sum(verdict.is_gold for verdict in verdicts)
    f1 = 2 * right / max(1, predicted + support)
    low, high = f1_interval(verdicts)
    return {
        "precision": right / max(1, predicted),
        "recall": right / max(1, support),
        "f1": f1,
        "support": support,
        "f1_interval": [min(low, f1), max(high, f1)],  # Rounding must not exclude the F1.
    }


def _by_type(verdicts: Sequence[Verdict]) -> dict[str, Scores]:
    of_type = defaultdict(list)
    for verdict in verdicts:
        of_type[verdict.type].append(verdict)
    return {name: measure(of_type[name]) for name in sorted(of_type)}


def _by_familiarity(verdicts: Sequence[Verdict], seen_text: SeenText | None) -> Scores:
    if seen_text is None:
        return {"seen": None, "unseen": None}
    seen: list[Verdict] = []
    unseen: list[Verdict] = []
    for verdict in verdicts:
        (seen if seen_text.has_mention(verdict.text) else unseen).append(verdict)
    return {"seen": measure(seen), "unseen": measure(unseen)}


def by_depth(verdicts: Sequence[Verdict]) -> dict[str, Scores]:
    """Returns the scores of `all` spans, the `inner` ones that lie inside another, and the `outer` rest."""
    return {
        "all": measure(verdicts),
        "outer": measure([verdict for verdict in verdicts if not verdict.is_inner]),
        "inner": measure([verdict for verdict in verdicts if verdict.is_inner]),
    }


def compare(verdicts: Sequence[Verdict], other_verdicts: Sequence[Verdict]) -> Scores:
    """Returns the other tagger's scores as `against`, and how much better the first is as `difference`."""
    other = measure(other_verdicts)
    difference = measure(verdicts)["f1"] - other["f1"]
    margin = difference_margin(verdicts, other_verdicts)
    interval = [max(difference - margin, -1.0), min(difference + margin, 1.0)]
    return {"against": other, "difference": {"f1": difference, "interval": interval}}


def score_outcomes(outcomes: Sequence[Outcome], clusters: Clusters, seen_text: SeenText | None) -> Scores:
    """Returns the scores that `ner-eval` and `ner-train` have in common."""
    verdicts = judge(outcomes, clusters)
    mistakes = Counter(mistake.kind for mistake in chain.from_iterable(map(find_mistakes, outcomes)))
    return {
        **measure(verdicts),
        "types": _by_type(verdicts),
        "rule": "conlleval",
        "resampled": clusters.unit,
        "errors": {kind: mistakes[kind] for kind in KINDS},
        "calibration_error": calibration_error(verdicts),
        **_by_familiarity(verdicts, seen_text),
    }
