"""`annotate` against llama.cpp: `make test-llama-server`. The model is weak, so this tests the protocol."""

import json

import pytest

import pipeline
import trainer
from maskmill import InputError
from tests.conftest import _from_environment

pytestmark = [pytest.mark.slow, pytest.mark.llama_server]

KEY = "a-key-for-this-test"
GOLD = [
    {"text": "Anna lives in Rome.", "label": [[0, 4, "PER"], [14, 18, "LOC"]]},
    {"text": "Peter flew to Oslo.", "label": [[0, 5, "PER"], [14, 18, "LOC"]]},
    {"text": "Lima is where Jon works.", "label": [[0, 4, "LOC"], [14, 17, "PER"]]},
]


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    executable = _from_environment("MASKMILL_LLAMA_SERVER", "llama-server, or run `make test-llama-server`")
    from tests import llama_server  # It needs gguf, which only the make target installs.

    flags = "--ctx-size", 512, "--parallel", 1, "--threads", 1, "--api-key", KEY
    with llama_server.running(executable, tmp_path_factory.mktemp("llama"), *flags) as url:
        yield url


@pytest.fixture
def annotate(endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    (tmp_path / "types.toml").write_text('[types]\nPER = "A person"\nLOC = "A place"\n')
    (tmp_path / "gold.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in GOLD))
    (tmp_path / "notes.txt").write_text("Maria lives in Paris.\nTom flew to Cairo.\n")
    flags = {"endpoint": endpoint, "llm": "smollm", "types": tmp_path / "types.toml", "concurrency": 2}
    flags["examples"] = tmp_path / "gold.jsonl"
    return lambda: pipeline.annotate_corpus(tmp_path / "notes.txt", tmp_path / "out", **flags)


def test_a_corpus_is_labelled_once_and_can_be_scored(annotate, tmp_path):
    summary = annotate()
    assert (summary["documents"], summary["failed"]) == (5, 0)
    assert summary["completion_tokens"] > 0
    assert annotate()["requests"] == 0
    assert summary["entities"] > 0
    assert trainer.evaluate_tagger(tmp_path / "gold.jsonl", predicted=tmp_path / "out")["unannotated"] == 0


def test_a_wrong_key_is_named(annotate, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "another-key")
    with pytest.raises(InputError, match="Set OPENAI_API_KEY"):
        annotate()


def test_a_prompt_that_is_too_long_is_named(annotate, tmp_path):
    (tmp_path / "types.toml").write_text(f'[types]\nPER = "{"A person. " * 300}"\nLOC = "A place"\n')
    with pytest.raises(InputError, match="longer context"):
        annotate()
