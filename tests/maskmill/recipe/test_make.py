"""`make` from start to end, with a model of a toy's size."""

import json
import shutil

import pytest

import maskmill
from maskmill.recipe.steps import Step
from tests import mock_llm
from tests.trainer import small_models
from tests.trainer.ner.tagged_files import write_tagged

pytestmark = pytest.mark.slow


def lines_of(path):
    sentences = path.read_text().strip().split("\n\n")
    return [" ".join(row.split()[0] for row in each.splitlines()) for each in sentences]


def test_labels_text_terms_and_an_llm_give_an_export_and_a_second_run_redoes_only_what_is_gone(
    vocab, tmp_path, monkeypatch
):
    micro = small_models.write(tmp_path / "micro", "bert", vocab, num_hidden_layers=1)
    labels = write_tagged(tmp_path / "labels", [10] * 60, 0)
    test = write_tagged(tmp_path / "test", [10] * 30, 1)
    raw = lines_of(write_tagged(tmp_path / "raw", [10] * 100, 2))
    (tmp_path / "text.txt").write_text("\n".join(raw + lines_of(test)))
    (tmp_path / "terms.tsv").write_text("LOC\tw2\n")
    (tmp_path / "types.toml").write_text(mock_llm.TYPES_FILE)
    output = tmp_path / "out"

    with mock_llm.serving() as server:
        server.behave = lambda call: mock_llm.answer([("w2", "LOC")] * call.text.split().count("w2"))
        flags = {
            "labels": labels,
            "test": test,
            "text": tmp_path / "text.txt",
            "terms": tmp_path / "terms.tsv",
        }
        flags |= {"endpoint": server.url, "llm": "mock", "types": tmp_path / "types.toml"}
        flags |= {"model": micro, "minutes": 0.1}
        result = maskmill.make(output, **flags)
    assert result["f1"] > 0.95
    found = maskmill.Tagger(output / "export").tag("w5 w0x w1 w6 w2")
    assert [entity.text for entity in found] == ["w0x w1", "w2"]
    assert "Its mistakes" in (output / "report.html").read_text()
    assert not any(step["reused"] for step in result["steps"])

    (held_out,) = output.glob("baseline-*/held_out.jsonl")
    examples, dev = (
        {json.loads(row)["text"] for row in path.open()} for path in (output / "examples.jsonl", held_out)
    )
    assert examples | dev == set(lines_of(labels))
    assert not examples & dev
    (rehearsal,) = [path.read_text() for path in output.glob("cnn-*/rehearsal.json")]
    assert raw[0] in rehearsal
    assert not [line for line in lines_of(test) if line in rehearsal]

    (advice,) = [each for each in result["next"] if "ner-suggest" in each]
    assert f"--exclude-labelled {held_out} {test} " in advice

    shutil.rmtree(output / "export")
    ran = []
    monkeypatch.setattr(Step, "run", lambda step: ran.append(step.name) or {})
    assert maskmill.make(output, **flags)["f1"] == result["f1"]
    assert ran == ["export"]
