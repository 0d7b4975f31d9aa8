"""Tagging a corpus with an export."""

import json
import os

import pytest

import pipeline
from tests import toy
from tests.test_stored_files import EXPORT_1, FORMAT_1
from trainer import Tagger

MODEL = EXPORT_1 / "int8"


@pytest.fixture
def flags(corpus, tmp_path):
    return "tag", "--model", MODEL, "--input", corpus, "--output", tmp_path / "out"


def test_each_document_has_a_row_with_offsets_into_all_of_it(data_command, inline, tmp_path):
    texts = [*toy.documents(400), "  \r\n w2\r\n\r\nw5 w2 ", "", "👩‍👩‍👧 w2"]
    (tmp_path / "in").write_text(
        "\n".join(json.dumps({"key": f"d{n}", "text": t}) for n, t in enumerate(texts))
    )
    flags = "--model", MODEL, "--input", tmp_path / "in", "--output", tmp_path / "out", "--id-field", "key"
    summary = json.loads(data_command("tag", *flags, "--json", "--direct_runner_bundle_repeat", 1).out)
    expected = [[pytest.approx(vars(e), abs=1e-3) for e in some] for some in Tagger(MODEL).tag_all(texts)]
    assert toy.tagged(tmp_path / "out") == [{"id": f"d{n}", "entities": es} for n, es in enumerate(expected)]
    assert (summary["documents"], summary["entities"]) == (len(texts), sum(map(len, expected)))
    assert summary["parts"] > 1 and toy.tagged(tmp_path / "out")[400]["entities"][-1]["start"] == 14


def test_nothing_is_replaced_unasked(data_command, inline, flags, tmp_path):
    assert "of 300 documents" in data_command(*flags).out
    before = toy.tagged(tmp_path / "out")
    assert "--overwrite" in data_command(*flags, "--min-score", 0.5, status=2).err
    (tmp_path / "bad").write_bytes(b"w1 w2\ncaf\xe9")
    again = *flags, "--input", tmp_path / "bad", "--overwrite"
    assert "bad, line 2" in data_command(*again, status=2).err and toy.tagged(tmp_path / "out") == before
    assert "Skipped 1 bad rows" in data_command(*again, "--on-error", "skip").err
    assert len(toy.tagged(tmp_path / "out")) == 301
    (tmp_path / "out/mine.jsonl").write_text("{}")
    assert "mine.jsonl is in the way" in data_command(*flags, "--overwrite", status=2).err


def test_a_model_that_is_no_export_is_refused_with_the_cure(corpus, tmp_path):
    with pytest.raises(pipeline.InputError, match="maskmill-train export"):
        pipeline.tag_corpus(corpus, tmp_path / "out", FORMAT_1 / "tagger")
    assert not os.listdir(tmp_path)


def test_offsets_index_the_stored_text_and_an_empty_file_has_a_row(inline, tmp_path):
    (tmp_path / "in").mkdir()
    text = "w5 w2\r\n\r\nw6\r\nw2 w7 w2"
    (tmp_path / "in/a").write_bytes(text.encode())
    (tmp_path / "in/b").touch()
    pipeline.tag_corpus(tmp_path / "in", tmp_path / "out", MODEL, documents="file")
    full, empty = toy.tagged(tmp_path / "out")
    assert empty["entities"] == [] and full["entities"]
    assert all(text[each["start"] : each["end"]] == each["text"] for each in full["entities"])


def test_types_can_be_renamed_and_dropped(inline, corpus, tmp_path):
    plain = pipeline.tag_corpus(corpus, tmp_path / "plain", MODEL)["types"]
    renamed = pipeline.tag_corpus(corpus, tmp_path / "renamed", MODEL, rename=["PER=Name", "LOC="])["types"]
    assert renamed == {"Name": plain["PER"]}
    with pytest.raises(pipeline.InputError, match="--rename"):
        pipeline.tag_corpus(corpus, tmp_path / "renamed", MODEL)


def test_min_score_leaves_out_the_doubtful(inline, corpus, tmp_path):
    def scores(name, **flags):
        pipeline.tag_corpus(corpus, tmp_path / name, MODEL, **flags)
        return [entity["score"] for row in toy.tagged(tmp_path / name) for entity in row["entities"]]

    everything = scores("all")
    median = sorted(everything)[len(everything) // 2]
    assert (
        scores("sure", min_score=median) == [score for score in everything if score >= median] != everything
    )


@pytest.mark.slow
def test_a_local_export_is_copied_for_the_workers_of_a_bucket(bucket, corpus):
    summary = pipeline.tag_corpus(corpus, f"{bucket.url}/tagged", MODEL, workers=1)
    names = [name for name in bucket.names() if name.startswith("tagged/")]
    assert len(names) == summary["parts"] + 1
    assert sum(bucket.get(name).count(b"\n") for name in names if name.endswith(".jsonl")) == 300
