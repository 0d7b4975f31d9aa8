"""Counting entities and mistakes, against seqeval and brute force."""

import random

import pytest
from seqeval.metrics import classification_report

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import spans_of
from tests.trainer.ner.evaluation.made_up import outcome, prediction, random_spans
from trainer.ner.evaluation.mistakes import find_mistakes
from trainer.ner.evaluation.outcomes import find_inner, find_outcomes, find_overlaps
from trainer.ner.evaluation.scoring import by_depth, score_outcomes
from trainer.ner.evaluation.summary import as_table, format_f1
from trainer.ner.evaluation.verdicts import Clusters, judge


def score_tags(gold, predicted):
    passages = [Passage("x" * len(tags), spans_of(tags)) for tags in gold]
    outcomes = find_outcomes(passages, [prediction("", spans_of(tags)) for tags in predicted], None)
    return score_outcomes(outcomes, Clusters(passages), None)


@pytest.mark.parametrize("seed", range(20))
def test_scores_equal_seqevals(seed):
    rng = random.Random(seed)
    prefixes = rng.choice(["I", "BI", "BIES"])
    tags = ["O", "O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in ("A", "b-c"))]
    gold = [rng.choices(tags, k=rng.randint(1, 12)) for _ in range(40)]
    predicted = [[tag if rng.random() < 0.8 else rng.choice(tags) for tag in sentence] for sentence in gold]
    ours = score_tags(gold, predicted)
    theirs = classification_report(gold, predicted, output_dict=True)
    for name, row in (ours["types"] | {"micro avg": ours}).items():
        measures = [row[key] for key in ("precision", "recall", "f1", "support")]
        assert measures == pytest.approx(list(theirs[name].values()))
        assert row["f1_interval"][0] < row["f1"] < row["f1_interval"][1]


def test_the_conlleval_rule_is_used_and_named():
    scores = score_tags([["B-X", "I-X"]], [["I-X", "I-X"]])
    assert (scores["f1"], scores["rule"]) == (1, "conlleval")


def test_a_file_with_no_entities_says_nothing():
    scores = score_tags([["O"]], [["O"]])
    assert (scores["f1"], scores["f1_interval"], scores["calibration_error"]) == (0, [0, 1], 0)


@pytest.mark.parametrize("seed", range(30))
def test_overlaps_and_inner_spans_equal_brute_force(seed):
    rng = random.Random(seed)
    spans = random_spans(rng, 12)
    others = random_spans(rng, 12)
    overlaps = find_overlaps(spans, others)
    inner = set(find_inner(spans))
    for span in spans:
        characters = set(range(span.start, span.end))
        touched = [other for other in others if characters & set(range(other.start, other.end))]
        assert sorted(overlaps.get(span, [])) == touched
        assert (span in inner) == any(characters < set(range(other.start, other.end)) for other in spans)


def test_predictions_are_left_out_where_the_labels_are_unknown():
    predicted = [("A", 0, 2), ("A", 3, 5), ("A", 6, 11), ("A", 12, 14)]
    found = outcome("aa bb cc dd ee", [("A", 0, 2), ("A", 9, 11)], predicted, unknown=[(3, 8)])
    assert found.predicted == [("A", 0, 2), ("A", 6, 11), ("A", 12, 14)]


def test_unscored_types_are_left_out_on_both_sides():
    found = outcome("aa bb cc", [("A", 0, 2), ("B", 3, 5)], [("A", 3, 5), ("B", 6, 8)], types={"A"})
    assert (found.gold, found.predicted) == ([("A", 0, 2)], [("A", 3, 5)])


@pytest.mark.parametrize(
    ("predicted", "kinds"),
    [
        ([("ORG", 0, 12)], ["missed"]),
        ([("ORG", 0, 12), ("PER", 8, 12)], ["wrong_type"]),
        ([("PER", 8, 12)], ["wrong_type", "missed"]),
        ([("ORG", 0, 12), ("LOC", 5, 12)], ["wrong_boundary"]),
        ([("ORG", 0, 12), ("LOC", 8, 12), ("ORG", 0, 4)], ["spurious"]),
    ],
)
def test_an_entity_that_was_found_is_no_part_of_a_nested_mistake(predicted, kinds):
    found = outcome("Bank of Velm", [("ORG", 0, 12), ("LOC", 8, 12)], predicted)
    assert [mistake.kind for mistake in find_mistakes(found)] == kinds


def test_inner_and_outer_spans_are_scored_apart():
    gold = [("ORG", 0, 12), ("LOC", 8, 12), ("ORG", 14, 26), ("LOC", 22, 26)]
    found = outcome("Bank of Velm, Bank of Orle", gold, [("ORG", 0, 12), ("ORG", 0, 4), ("LOC", 22, 26)])
    scores = by_depth(judge([found], Clusters([found.passage])))
    measures = {name: (row["precision"], row["recall"], row["support"]) for name, row in scores.items()}
    assert measures == {"all": (2 / 3, 0.5, 4), "outer": (1, 0.5, 2), "inner": (0.5, 0.5, 2)}


@pytest.mark.parametrize(
    ("interval", "shown"),
    [([0.51, 0.7], "0.61 (0.51 to 0.70)"), ([0.6052, 0.6191], "0.612 (0.605 to 0.619)")],
)
def test_digits_follow_the_interval(interval, shown):
    assert format_f1({"f1": 0.61234, "f1_interval": interval}) == shown


def test_the_table_takes_scores_that_an_older_run_stored_and_escapes_types():
    row = {"precision": 0.5, "recall": 0.25, "f1": 1 / 3, "support": 4}
    table = as_table(row | {"types": {"a\nb\x9b": row}, "rule": "conlleval"})
    assert table.splitlines()[1].split() == ["a\\nb\\x9b", "0.50", "0.25", "0.33", "4"]
