"""From term lists to an export that links, and what the other commands make of it."""

import json
import re
import shlex

import pytest

import pipeline
from maskmill import Tagger
from tests import toy
from tests.test_promises import without

MODEL = toy.ROOT / "tests/format_3/tagger"
TEXT = "w5 W6 w0x w1 w7 w2"  # The tagger finds "w0x w1", a PER, and "w2", a LOC.


def test_ner_check_shows_a_list_once_its_refusal_is_followed(train_command, tmp_path):
    (tmp_path / "waters").write_text("tarn\tmere\nbeck\tburn\n\u200b\t\u200b\n")
    arguments = "ner-check", "--terms", f"Water={tmp_path}/waters"
    cure = shlex.split(re.search("`(--term-columns .*?)`", train_command(*arguments, status=2).err)[1])
    assert "tarn | mere" in train_command(*arguments, *cure).out
    summary = json.loads(train_command(*arguments, *cure, "--rename", "Water=LOC", "--json").out)
    assert summary["terms"] == 4
    assert summary["types"] == {"LOC": 4}
    assert summary["concepts"] == 2
    assert summary["skipped"] == {"no term": 1}
    assert "either" in train_command("ner-check", status=2).err


@pytest.mark.slow
def test_an_export_links_and_is_counted_and_scored(train_command, data_command, tmp_path):
    (tmp_path / "people").write_text("id,name,synonyms\nP1,Walt,w0x w1\nP2,Wanda,w2\n")
    export = tmp_path / "export"
    arguments = "export", "--model", MODEL, "--output", export, "--link", f"Person={tmp_path}/people"
    assert "--rename Person=" in train_command(*arguments, status=2).err
    assert json.loads(train_command(*arguments, "--rename", "Person=PER", "--json").out)["concepts"] == 2
    (tmp_path / "people").unlink()

    person, place = Tagger(export).tag(TEXT)
    assert (person.concept, person.concept_name, person.concept_score) == ("P1", "Walt", 1)
    assert place.to_dict()["concept"] is None
    program = "import maskmill; print(maskmill.Tagger(sys.argv[1]).tag(sys.argv[2])[0].concept)"
    serving = without("scipy", "sklearn", "tensorflow", "obonet", "openpyxl", program=program)
    assert toy.run("-c", serving, export, TEXT).out.strip() == "P1"

    (tmp_path / "in").mkdir()
    toy.write_jsonl(tmp_path / "in/a", [TEXT, TEXT])
    tagging = "tag", "--model", export, "--input", tmp_path / "in", "--output", tmp_path / "tagged"
    assert "Walt [P1]" in data_command(*tagging, "--workers", 1).out
    toy.write_jsonl(tmp_path / "in/b", [TEXT])
    summary = pipeline.tag_corpus(tmp_path / "in", tmp_path / "tagged", export, append=True, workers=1)
    assert summary["concepts"] == {"P1": 3}
    assert summary["unlinked"] == 3

    spans = [{"start": 6, "end": 12, "type": "PER", "concept": "P1"}]
    spans += [{"start": 16, "end": 18, "type": "LOC", "concept": "L1"}]
    (tmp_path / "gold").write_text(json.dumps({"text": TEXT, "entities": spans}))
    scoring = "ner-eval", "--data", tmp_path / "gold"
    assert "0.50 have a right id" in train_command(*scoring, "--model", export).out
    linking = json.loads(train_command(*scoring, "--predicted", tmp_path / "tagged", "--json").out)["linking"]
    assert linking["accuracy"] == 0.5
    assert linking["document_f1"] == pytest.approx(2 / 3)
