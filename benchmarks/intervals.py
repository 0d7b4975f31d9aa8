"""How often the 95% interval covers the true F1, in a seeded simulation: python -m benchmarks.intervals

Documents differ in length and in difficulty, so the mistakes in one are correlated, as in real text.
"""

import numpy as np

from trainer.ner.evaluation.intervals import f1_interval
from trainer.ner.evaluation.verdicts import Verdict

_MEAN_ENTITIES = 12
_RECALL = 0.75  # The mean of each document's own recall.
_SPURIOUS_PER_MISSED = 0.6
TRUE_F1 = 2 * _RECALL / (1 + _RECALL + (1 - _RECALL) * _SPURIOUS_PER_MISSED)


def simulated_verdicts(rng: np.random.Generator, documents: int) -> list[Verdict]:
    """Returns the verdicts on a made-up tagger whose F1 on endless text is `TRUE_F1`."""
    verdicts = []
    for document in range(documents):
        entities = 1 + rng.negative_binomial(4, 4 / (3 + _MEAN_ENTITIES))
        recall = rng.beta(5 * _RECALL, 5 * (1 - _RECALL))
        found = rng.binomial(entities, recall)
        spurious = rng.poisson(entities * (1 - recall) * _SPURIOUS_PER_MISSED)
        right = Verdict("A", "", is_gold=True, is_predicted=True, score=1, is_inner=False, cluster=document)
        verdicts += [right] * found
        verdicts += [right._replace(is_predicted=False)] * (entities - found)
        verdicts += [right._replace(is_gold=False)] * spurious
    return verdicts


def coverage(documents: int, trials: int) -> float:
    """Returns the share of simulated files whose interval holds the true F1."""
    rng = np.random.default_rng(documents)
    intervals = (f1_interval(simulated_verdicts(rng, documents)) for _ in range(trials))
    return sum(low <= TRUE_F1 <= high for low, high in intervals) / trials


if __name__ == "__main__":
    for documents in (8, 20, 100, 500):
        print(f"{documents:>4} documents: {coverage(documents, trials=2000):.1%}")
