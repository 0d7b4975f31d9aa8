"""Whether a BC5CDR tagger's scores and thresholds hold on new text.

python -m benchmarks.thresholds DATA MODEL
"""

import argparse
import random
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bc5cdr import Bc5cdr
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from trainer.ner.evaluation.calibration import calibration_error
from trainer.ner.evaluation.outcomes import Outcome, find_outcomes
from trainer.ner.evaluation.threshold import choose_threshold, precision_recall_curve
from trainer.ner.evaluation.verdicts import Clusters, Verdict, judge
from trainer.ner.tagger import load_recognizer

PRECISION = 0.9
SMALL_SAMPLE = 73  # Sentences: eight abstracts' worth.
DRAWS = 100


def outcomes_on(path: Path, model: str) -> list[Outcome]:
    data = read_annotations(str(path), AnnotationOptions())
    predictions = list(load_recognizer(model).predict(data.documents))
    return find_outcomes(data.passages, predictions, None)


def verdicts_of(outcomes: Sequence[Outcome]) -> list[Verdict]:
    return judge(outcomes, Clusters([outcome.passage for outcome in outcomes]))


def precision_on_test(sample: Sequence[Outcome], test: Sequence[Verdict]) -> float | None:
    """Returns the test precision of the threshold that a sample gives, or None if it declines to give one."""
    point = choose_threshold(precision_recall_curve(verdicts_of(sample)), PRECISION)
    if point is None:
        return None
    kept = [verdict for verdict in test if verdict.is_predicted and verdict.score >= point.min_score]
    return sum(verdict.is_gold for verdict in kept) / len(kept)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("model")
    args = parser.parse_args()
    data = Bc5cdr(args.data)
    dev = outcomes_on(data.path("devel"), args.model)
    test = verdicts_of(outcomes_on(data.path("test"), args.model))
    print(f"Calibration error on test: {calibration_error(test):.3f}")
    print(f"Test precision of dev's threshold for {PRECISION}: {precision_on_test(dev, test)}")

    starts = random.Random(0).sample(range(len(dev) - SMALL_SAMPLE), DRAWS)
    found = [precision_on_test(dev[start : start + SMALL_SAMPLE], test) for start in starts]
    missed = sum(precision is not None and precision < PRECISION for precision in found)
    print(
        f"Of {DRAWS} small samples, {found.count(None)} give no threshold, and {missed} one that falls short."
    )


if __name__ == "__main__":
    main()
