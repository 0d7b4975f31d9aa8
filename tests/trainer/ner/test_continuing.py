"""Continuing from a tagger: its old types, its calibration, and false alarms."""

import json
import re
import shlex
import shutil

import pytest

import trainer
from maskmill import InputError
from tests.trainer.ner.tagged_files import write_tagged

QUICK = {"learning_rate": 0.01, "batch_size": 16, "dropout": 0, "token_dropout": 0}


def write_rows(path, rows):
    path.write_text("".join(json.dumps({"text": text, "label": spans}) + "\n" for text, spans in rows))
    return path


def another_field(path, first):
    """None of its words but the fillers occurs in the old text."""
    numbers = range(first, first + 90)
    return write_rows(
        path, [(f"w{n % 7 + 20} w50 w{n % 5 + 3} w{n % 90 + 60}", [[4, 7, "DRUG"]]) for n in numbers]
    )


def calibration(run):
    return json.loads((run / "model/config.json").read_text())["maskmill_calibration"]


@pytest.mark.slow
def test_old_types_hold_through_runs_on_another_field_and_can_be_renamed(run, tmp_path):
    flags = QUICK | {"epochs": 8}
    trainer.train_tagger(
        another_field(tmp_path / "a", 0), run, tmp_path / "first", rename="LOC=TOWN", **flags
    )
    scores = trainer.train_tagger(
        another_field(tmp_path / "b", 500), tmp_path / "first/model", tmp_path / "next", **flags
    )
    assert {
        type: (each["before"], each["after"]) for type, each in scores["old_types"].items()
    } == dict.fromkeys(("DRUG", "PER", "TOWN"), (1, 1))
    test = write_tagged(tmp_path / "test", [8] * 30, 5)
    assert trainer.evaluate_tagger(test, tmp_path / "next", rename="LOC=TOWN")["f1"] == 1
    assert calibration(tmp_path / "next") == calibration(run)


@pytest.mark.slow
def test_away_from_its_run_a_tagger_rehearses_on_random_words_and_says_what_is_unchecked(
    run, tmp_path, caplog
):
    shipped = shutil.copytree(run / "model", tmp_path / "shipped")
    trainer.train_tagger(another_field(tmp_path / "a", 0), shipped, tmp_path / "next", epochs=8, **QUICK)
    assert "No dev set has LOC, PER" in caplog.text
    assert "dev set can't be checked" in caplog.text
    test = write_tagged(tmp_path / "test", [8] * 30, 5)
    assert trainer.evaluate_tagger(test, tmp_path / "next", types=["PER", "LOC"])["f1"] > 0.9


def test_false_alarms_beside_some_types_are_refused_until_covers_says_and_then_unlearnt(run, tmp_path):
    alarms = [(f"w30 w2 w{number}", []) for number in range(40, 140)]
    labels = write_rows(tmp_path / "alarms", [*alarms, ("w5 w0 w6", [[3, 5, "PER"]])])
    assert trainer.Tagger(run).tag("w30 w2 w150")
    with pytest.raises(InputError, match=r"none for LOC, and the old tagger finds \d+") as refusal:
        trainer.train_tagger(labels, run, tmp_path / "next")

    covers = shlex.split(re.search(r"`--covers (.*?)`", str(refusal.value))[1])
    scores = trainer.train_tagger(labels, run, tmp_path / "next", covers=covers, epochs=10, **QUICK)
    assert trainer.Tagger(tmp_path / "next").tag("w30 w2 w150") == []
    assert scores["old_types"]["LOC"]["after"] > 0.95


def test_two_names_for_one_type_are_refused(run, tmp_path):
    labels = write_rows(tmp_path / "labels", [("w5 w0 w6", [[3, 5, "Person"]])])
    with pytest.raises(InputError, match="--rename PER=Person"):
        trainer.train_tagger(labels, run, tmp_path / "next")
