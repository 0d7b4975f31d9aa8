"""`ner-eval --redaction`, against what `redact` really writes."""

import json
import random

import pytest

import trainer
from benchmarks.redacted_text import surviving_offsets
from maskmill import InputError, Redactor
from maskmill.annotations.passage import Passage
from maskmill.annotations.renaming import Renaming
from maskmill.annotations.tags import Span
from maskmill.annotators.patterns.annotator import Patterns
from maskmill.redaction.masking import Masker
from tests import toy
from tests.maskmill.redaction.stub import RECOGNIZER
from trainer.ner.evaluation.leaks import LeakScorer, masks_by_threshold, threshold_for_recall
from trainer.ner.evaluation.summary import as_table

EXPORT = toy.ROOT / "tests/format_3/export"
MASKER = Masker(RECOGNIZER, Patterns(), (), Renaming())
PIECES = [
    ("w0x w1", "PER"),
    ("w2", "LOCATION"),
    ("w2", None),
    ("w9", "<ID>"),
    ("a@b.org", "MAIL"),
    ("w5 w7", None),
]


@pytest.fixture
def labelled(tmp_path):
    rng = random.Random(0)
    rows = []
    for _ in range(30):
        row = {"text": "", "label": []}
        for text, type in rng.sample(PIECES, 4):
            row["text"] += f"w{rng.randrange(100, 200)} "
            if type:
                row["label"].append([len(row["text"]), len(row["text"]) + len(text), type])
            row["text"] += f"{text} "
        rows.append(row)
    (tmp_path / "gold.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return tmp_path / "gold.jsonl", rows


@pytest.mark.parametrize("flags", [{}, {"min_probability": 0.6, "types": ["PER"]}])
def test_the_scores_are_those_of_the_redacted_text(labelled, flags):
    path, rows = labelled
    covered = []
    others = []
    for row in rows:
        text = row["text"]
        left = surviving_offsets(text, Redactor(EXPORT, **flags).redact(text))
        spans = [range(start, end) for start, end, type in row["label"] if type in flags.get("types", [type])]
        covered.append([left.isdisjoint(at for at in span if text[at].isalnum()) for span in spans])
        others += [at not in left for at in set(range(len(text))).difference(*spans) if text[at].isalpha()]
    scores = trainer.evaluate_tagger(path, EXPORT, redaction=True, **flags)["redaction"]
    assert scores["covered"] == sum(map(sum, covered)) / sum(map(len, covered))
    assert scores["leaking_documents"] == sum(not all(spans) for spans in covered)
    assert scores["over_masked"] == sum(others) / len(others)


def test_leaks_are_shown_and_a_pattern_stops_them(labelled, tmp_path):
    path, _ = labelled
    scores = trainer.evaluate_tagger(path, EXPORT, redaction=True, html=tmp_path / "page.html")
    leaks = scores["redaction"]["types"]["<ID>"]["leaks"]
    page = (tmp_path / "page.html").read_text()
    assert leaks > 0
    assert page.count("<b>leak</b>") == scores["redaction"]["leaks"]
    assert "<ID>" not in page
    assert "documents still leak" in as_table(scores)
    (tmp_path / "own.tsv").write_text("<ID>\t\\bw9\\b\n")
    scores = trainer.evaluate_tagger(path, EXPORT, redaction=True, patterns=tmp_path / "own.tsv")
    assert scores["redaction"]["types"]["<ID>"]["leaks"] == 0
    assert scores["types"]["<ID>"]["f1"] == 1


def test_the_scores_are_for_the_threshold_that_recall_finds(labelled):
    path, _ = labelled
    found = trainer.evaluate_tagger(path, EXPORT, recall=0.3)["redaction"]
    assert found.pop("reaches_recall")
    assert (
        found == trainer.evaluate_tagger(path, EXPORT, min_probability=found["min_probability"])["redaction"]
    )


def test_another_systems_spans_are_its_masks(labelled):
    path, _ = labelled
    scores = trainer.evaluate_tagger(path, predicted=path, redaction=True)["redaction"]
    assert (scores["covered"], scores["over_masked"]) == (1, 0)
    with pytest.raises(InputError, match="Leave out"):
        trainer.evaluate_tagger(path, predicted=path, recall=0.9)


def test_a_name_spreads_among_the_sentences_of_a_document():
    masks_at = masks_by_threshold(
        MASKER, [[Passage("Dr Rose came"), Passage("So Rose left")], [Passage("Rose")]]
    )
    assert masks_at(0.5) == [[Span("PER", 3, 7)], [Span("PER", 3, 7)], []]


@pytest.mark.parametrize(
    ("count", "name", "recall", "expected", "warning"),
    [
        (200, "Kim", 0.4, 0.9, ""),
        (200, "Kim", 0.95, 0.03, ""),
        (10, "Kim", 0.95, None, "too small"),
        (200, "Ann", 0.95, None, "No --min-probability"),
    ],
)
def test_recall_finds_the_highest_threshold_that_the_file_supports(
    caplog, count, name, recall, expected, warning
):
    documents = [[Passage(f"Dr Rose with {name}", [Span("PER", 3, 7), Span("PER", 13, 16)])]] * count
    assert (
        threshold_for_recall(recall, LeakScorer(documents, ()), masks_by_threshold(MASKER, documents))
        == expected
    )
    assert warning in caplog.text
