"""`ner-check`, `ner-eval` and the files that it writes."""

import json

import pytest
from seqeval.metrics import f1_score

from pipeline import InputError
from tests import toy
from tests.trainer.ner.tagged_files import write_tagged
from trainer import evaluate_tagger


def test_every_word_of_a_long_sentence_is_tagged_and_scored(train_command, run, tmp_path):
    data = write_tagged(tmp_path / "test", [600, 1, 31], 2)
    result = train_command(
        "ner-eval", "--model", run, "--data", data, "--json", "--predictions", tmp_path / "out"
    )
    rows = [
        [line.split("\t") for line in block.splitlines()]
        for block in (tmp_path / "out").read_text().strip().split("\n\n")
    ]
    gold, predicted = ([[row[column] for row in sentence] for sentence in rows] for column in (1, 2))
    scores = json.loads(result.out)
    assert list(map(len, predicted)) == [600, 1, 31] and scores["support"] == data.read_text().count("B-")
    assert scores["f1"] == pytest.approx(f1_score(gold, predicted)) and scores["f1"] > 0.95


def test_offsets_are_scored_and_mistakes_are_shown(train_command, run, tmp_path):
    text = "w5 w2 w6 w0 w7 w0x w1 w8 w9ab w2"
    spans = [[3, 5, "LOC"], [9, 11, "LOC"], [15, 18, "PER"], [25, 29, "PER"]]
    (tmp_path / "test").write_text(json.dumps({"text": text, "label": spans}))
    outputs = "--html", tmp_path / "page", "--predictions", tmp_path / "out"
    result = train_command("ner-eval", "--model", run, "--data", tmp_path / "test", *outputs, "--json")
    scores = json.loads(result.out)
    assert scores["errors"] == {"missed": 1, "spurious": 1, "wrong_type": 1, "wrong_boundary": 1}
    assert (scores["f1"], scores["seen"]["support"], scores["unseen"]["support"]) == (0.25, 3, 1)
    assert (tmp_path / "page").read_text().count("<article") == 4
    row = json.loads((tmp_path / "out").read_text())
    assert [entity["text"] for entity in row["entities"]] == ["w2", "w0", "w0x w1", "w2"] and len(
        row["gold"]
    ) == 4


def test_test_text_that_was_trained_on_is_pointed_out(train_command, flags, run, tmp_path):
    train = flags[flags.index("--train") + 1]
    assert "also in the training text" in train_command("ner-eval", "--model", run, "--data", train).err
    other = write_tagged(tmp_path / "test", [30], 5)
    assert "warning" not in train_command("ner-eval", "--model", run, "--data", other).err


def test_a_tagger_from_elsewhere_needs_its_training_file_to_tell_what_it_has_seen(tmp_path):
    model, data = toy.ROOT / "tests/format_1/tagger", write_tagged(tmp_path / "test", [9], 0)
    assert evaluate_tagger(data, model)["seen"] is None
    scores = evaluate_tagger(data, model, train=data)
    assert scores["seen"]["support"] == scores["support"] > 0


def test_escape_codes_in_a_tag_and_a_tab_in_a_word_stay_text(train_command, run, tmp_path):
    (tmp_path / "test").write_text(json.dumps({"tokens": ["w5\tw6\n", "w2"], "tags": ["B-\x1b[2J", "B-LOC"]}))
    checked = train_command("ner-check", tmp_path / "test")
    scored = train_command(
        "ner-eval", "--model", run, "--data", tmp_path / "test", "--predictions", tmp_path / "out"
    )
    assert all("\\x1b[2J" in text and "\x1b" not in text for text in (checked.out, scored.out, scored.err))
    assert (tmp_path / "out").read_text() == "w5\\tw6\\n\tB-\\x1b[2J\tO\nw2\tB-LOC\tB-LOC\n\n"


def test_ner_check_shows_what_became_of_the_spans(train_command, tmp_path):
    (tmp_path / "file").write_text(json.dumps({"text": "New York ", "label": [[0, 9, "A"], [4, 8, "B"]]}))
    shown = train_command("ner-check", tmp_path / "file").out
    assert (
        "A at 0-9 is 'New York '" in shown and "nested:\n  document 1 (line 1): B at 4-8 is 'York'" in shown
    )
    counts = json.loads(train_command("ner-check", tmp_path / "file", "--json").out)
    assert counts.items() >= {"spans": 2, "entities": 1, "adjusted": 1, "dropped": {"nested": 1}}.items()


@pytest.mark.parametrize("flag", ["predictions", "html"])
def test_the_data_is_never_replaced(tmp_path, flag):
    with pytest.raises(InputError, match=f"--{flag} .* would overwrite"):
        evaluate_tagger(write_tagged(tmp_path / "test", [9], 0), "any", **{flag: tmp_path / "test"})
