"""`export --patterns`."""

import json

import pytest

import pipeline
import trainer
from maskmill import Redactor, Tagger
from tests import toy


@pytest.mark.slow
def test_an_exports_patterns_go_wherever_it_does(tmp_path, inline):
    (tmp_path / "own.tsv").write_text("CASE\tw7 w2\n")
    export = tmp_path / "export"
    trainer.export(toy.ROOT / "tests/format_3/tagger", export, patterns=["ip", tmp_path / "own.tsv"])
    (tmp_path / "own.tsv").unlink()
    text = "w5 W6 w0x w1 w7 w2\n\n10.0.0.1"
    expected = [("PER", "w0x w1"), ("CASE", "w7 w2"), ("IP", "10.0.0.1")]  # Alone, w2 is a LOC.

    assert [(entity.type, entity.text) for entity in Tagger(export).tag(text)] == expected
    (tmp_path / "in.jsonl").write_text(json.dumps({"text": text}))
    pipeline.tag_corpus(tmp_path / "in.jsonl", tmp_path / "tagged", export, workers=1)
    (row,) = toy.tagged(tmp_path / "tagged")
    assert [(entity["type"], entity["text"]) for entity in row["entities"]] == expected
    assert Redactor(export, min_probability=0.5).redact(text) == "w5 W6 [PER_1] [CASE_1]\n\n[IP_1]"
