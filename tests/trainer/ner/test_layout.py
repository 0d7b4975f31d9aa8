"""Fitting the rules for layout to training data, and learning entities that cross a line."""

import json
import random

import pytest

import trainer
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from trainer.ner.data.findability import count_unfindable
from trainer.ner.data.layout import fit_crossings, has_own_spacing


def whole(text, type="A"):
    return Passage(text, [Span(type, 0, len(text))])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("4 Quay Road\nVelm", {"line": ("A",)}),
        ("4 Quay Road\n\nVelm", {"paragraph": ("A",)}),
        ("Quay\tRoad", {"cell": ("A",)}),
        ("Hosp. General", {"stop": ("A",)}),
        ("St. Orla, Inc.", {}),
    ],
)
def test_a_type_crosses_what_its_entities_do(text, expected):
    passages = [whole(text), whole("Orla Finch", "B")]
    assert fit_crossings(passages) == expected
    assert count_unfindable(passages) == {}


def test_one_slip_among_many_entities_changes_no_rule_and_is_counted():
    passages = [whole("Orla\nFinch"), *[whole("Ines Okafor")] * 50]
    assert fit_crossings(passages) == {}
    assert count_unfindable(passages) == {"across_sentences": 1}


def test_cells_are_noted_and_an_earlier_taggers_crossings_stay():
    assert fit_crossings([Passage("a\tb\nc")], [{"line": ("B",)}]) == {"cell": (), "line": ("B",)}


def test_spacing_is_learnt_only_from_text_as_it_was_typed():
    assert has_own_spacing([Passage("Velm, by the sea.")])
    assert not has_own_spacing([Passage("Velm , by the well-known sea .")])
    assert not has_own_spacing([Passage.of_words(["U.N.", "staff"])])


@pytest.mark.slow
def test_an_address_over_lines_is_learnt_and_names_on_lines_or_in_cells_stay_apart(micro, tmp_path):
    rng = random.Random(0)

    def row():
        text = ""
        label = []
        for _ in range(4):
            text += f"w{rng.randrange(50, 60)} "
            type, mention = rng.choice([("ADDRESS", "w1 w2\nw3\nw4"), ("PER", "w7 w8"), ("PER", "w8 w7 w8")])
            label.append([len(text), len(text) + len(mention), type])
            text += mention + rng.choice([", ", "\n"])
        return json.dumps({"text": text, "label": label}) + "\n"

    (tmp_path / "train.jsonl").write_text("".join(row() for _ in range(150)))
    trainer.train_tagger(tmp_path / "train.jsonl", micro, tmp_path / "run", epochs=10, learning_rate=0.01)
    trainer.export(tmp_path / "run", tmp_path / "export")
    for folder in ("run", "export"):
        found = trainer.Tagger(tmp_path / folder).tag("w51 w1 w2\rw3\rw4\nw52 w7 w8\nw7 w8\tw7 w8")
        assert [entity.text for entity in found] == ["w1 w2\rw3\rw4", "w7 w8", "w7 w8", "w7 w8"]
    settings = json.loads((tmp_path / "export/export.json").read_text())["tagger"]
    assert settings["crossings"] == {"line": ["ADDRESS"]}
    assert "gap_ids" in settings["features"]
