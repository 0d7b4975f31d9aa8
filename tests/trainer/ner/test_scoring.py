"""Scoring, against seqeval."""

import random

import pytest
from seqeval.metrics import classification_report

from maskmill.annotations.tags import spans_of
from trainer.ner.scoring import score_entities


@pytest.mark.parametrize("seed", range(20))
def test_scores_equal_seqevals(seed):
    rng = random.Random(seed)
    tags = [
        "O",
        "O",
        *(f"{prefix}-{kind}" for prefix in rng.choice(["I", "BI", "BIES"]) for kind in ("A", "b-c")),
    ]
    gold = [rng.choices(tags, k=rng.randint(1, 12)) for _ in range(40)]
    predicted = [[tag if rng.random() < 0.8 else rng.choice(tags) for tag in sentence] for sentence in gold]
    ours = score_entities(map(spans_of, gold), map(spans_of, predicted))
    theirs = classification_report(gold, predicted, output_dict=True)
    for name, row in (ours["types"] | {"micro avg": ours}).items():
        assert [row[key] for key in ("precision", "recall", "f1", "support")] == pytest.approx(
            list(theirs[name].values())
        )


def test_the_conlleval_rule_is_used_and_named():
    scores = score_entities([spans_of(["B-X", "I-X"])], [spans_of(["I-X", "I-X"])])
    assert (scores["f1"], scores["rule"]) == (1, "conlleval")
