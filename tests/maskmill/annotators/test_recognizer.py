"""Merging annotators' spans, and adding an annotator or a step from outside the package."""

import json
import random
import re
import shutil
from dataclasses import replace

import numpy as np
import pytest

import maskmill
import trainer
from maskmill import assembly
from maskmill.annotations.tags import spans_of
from maskmill.annotators.base import merge
from maskmill.annotators.terms import TermAnnotator
from maskmill.tagging.export import Export
from maskmill.tagging.export_index import INDEX, write_index
from maskmill.terms.term_list import TermList
from maskmill.words.spans import SpanArray
from maskmill.words.tag_ids import read_spans
from tests.maskmill.words.small_tokenizers import TOKENIZERS
from tests.test_stored_files import EXPORT_1, FORMAT_2

SAMPLE = json.loads((FORMAT_2 / "expected.json").read_text())


@pytest.mark.parametrize("seed", range(20))
def test_a_less_trusted_span_stays_only_where_it_shares_no_word(seed):
    rng = random.Random(seed)

    def spans(type):
        return [(type, start, start + rng.randint(1, 6)) for start in rng.sample(range(40), rng.randrange(8))]

    trusted, other = spans(0), spans(1)
    taken = {word for _, start, end in trusted for word in range(start, end)}
    expected = trusted + [span for span in other if taken.isdisjoint(range(*span[1:]))]
    merged = merge(SpanArray.from_rows(trusted), SpanArray.from_rows(other))
    assert list(merged.rows()) == sorted(expected, key=lambda span: span[1])


@pytest.mark.parametrize("prefixes", ["BI", "I", "BIES", "BILU", "BMES"])
def test_arrays_of_tags_spell_the_same_spans_as_lists(prefixes):
    labels = [*(f"{prefix}-{type}" for type in "YX" for prefix in prefixes), "O"]
    tags = np.random.default_rng(0).integers(len(labels), size=300)
    expected = [
        (type, offset + start, offset + end)
        for offset in range(0, 300, 10)
        for type, start, end in spans_of([labels[tag] for tag in tags[offset : offset + 10]])
    ]
    assert read_spans(tags, np.arange(0, 301, 10), labels).to_spans("XY") == expected


def test_a_term_list_is_an_annotator():
    terms = TermList.from_terms({"Drug": ["velmex", "gout"], "Illness": ["marsh fever", "gout"]})
    found = TermAnnotator(terms, TOKENIZERS["cased"]).annotate(["Marsh fever, gout", "", "no Velmex"])
    spans = [[entity.span for entity in entities] for entities in found]
    assert spans == [[("Illness", 0, 11)], [], [("Drug", 3, 9)]]


class Quotes:
    """Finds the text of its file."""

    types = ("QUOTE",)

    def __init__(self, content, where):
        self.pattern = re.compile(re.escape(content.decode()))

    def annotate(self, texts):
        return [
            [maskmill.Entity("QUOTE", match[0], *match.span(), 1.0) for match in self.pattern.finditer(text)]
            for text in texts
        ]


def open_renaming(content, where):
    return lambda text, entities: [replace(each, type=each.type + content.decode()) for each in entities]


@pytest.fixture
def export(tmp_path, monkeypatch):
    """An export with a toy annotator, which finds a part of the tagger's entity, and a toy step."""
    monkeypatch.setitem(assembly.ANNOTATOR_FILES, "quotes.txt", Quotes)
    monkeypatch.setitem(assembly.STEP_FILES, "suffix.txt", open_renaming)
    folder = shutil.copytree(EXPORT_1 / "float32", tmp_path / "export")
    old = Export.load(str(folder), 1)
    (folder / INDEX).unlink()
    (folder / "quotes.txt").write_text(SAMPLE["entity"]["text"][:3])
    (folder / "suffix.txt").write_text("_X")
    write_index(str(folder), old.index.model_type, False, old.predictor())
    return folder


@pytest.mark.parametrize("tagger", [maskmill.Tagger, trainer.Tagger])
def test_an_exports_annotator_displaces_the_tagger_and_its_step_follows(export, tagger):
    start = SAMPLE["entity"]["start"]
    assert [entity.span for entity in tagger(export).tag(SAMPLE["text"])] == [("QUOTE_X", start, start + 3)]


def test_scoring_runs_them_too(export, tmp_path):
    label = [SAMPLE["entity"]["start"], SAMPLE["entity"]["start"] + 3, "QUOTE_X"]
    (tmp_path / "gold.jsonl").write_text(json.dumps({"text": SAMPLE["text"], "label": [label]}))
    assert trainer.evaluate_tagger(tmp_path / "gold.jsonl", export)["f1"] == 1
