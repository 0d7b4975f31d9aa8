"""`maskmill-data annotate`, against a mock on loopback."""

import json
import shutil
import threading

import pytest

import pipeline
from maskmill import InputError
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.annotators.llm import client
from maskmill.base.errors import RunError
from tests import mock_llm, toy

KEY = "sk-test-0123456789"
TEXTS = [f"Note {number}: Ada met Babbage in London." for number in range(20)]
GOLD = "Ada B-PER\nsaw O\nLondon B-LOC\n\nIt O\nrained O\n\n-DOCSTART- O\n\nMr O\nBabbage B-PER\n"

pytestmark = pytest.mark.usefixtures("inline")


@pytest.fixture
def llm(monkeypatch):
    monkeypatch.setattr(client, "FIRST_WAIT", 0.0001)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with mock_llm.serving() as server:
        yield server


@pytest.fixture
def settings(llm, tmp_path):
    (tmp_path / "types.toml").write_text(mock_llm.TYPES_FILE)
    (tmp_path / "gold.conll").write_text(GOLD)
    (tmp_path / "notes.txt").write_text("\n".join(TEXTS))
    paths = {"input": tmp_path / "notes.txt", "output": tmp_path / "out", "types": tmp_path / "types.toml"}
    return paths | {"endpoint": llm.url, "llm": "toy"}


@pytest.fixture
def annotate(settings):
    return lambda **flags: pipeline.annotate_corpus(**settings | flags)


def as_flags(settings):
    return ["annotate", *(part for name, value in settings.items() for part in (f"--{name}", value))]


def rows(tmp_path):
    return toy.tagged(tmp_path / "out")


def test_the_rows_are_as_documented_and_read_as_model_labelled(settings, data_command, tmp_path):
    (tmp_path / "notes.jsonl").write_text('{"n": 7, "text": " 😀 李明\\r\\n在北京"}\n{"n": 8, "text": ""}\n')
    flags = as_flags(settings | {"input": tmp_path / "notes.jsonl"})
    summary = json.loads(data_command(*flags, "--id-field", "n", "--json").out)
    entities = [
        {"type": "PER", "text": "李明", "start": 3, "end": 5, "score": 1},
        {"type": "LOC", "text": "北京", "start": 8, "end": 10, "score": 1},
    ]
    assert rows(tmp_path) == [
        {"id": "7", "text": " 😀 李明\r\n在北京", "entities": entities, "labelled_by": "toy"},
        {"id": "8", "text": "", "entities": [], "labelled_by": "toy"},
    ]
    expected = {"documents": 2, "entities": 2, "requests": 1, "reused": 0, "unplaced": 0, "failed": 0}
    assert summary.items() >= (expected | {"prompt_tokens": 100, "completion_tokens": 10}).items()
    passage = read_annotations(str(tmp_path / "out"), AnnotationOptions()).passages[0]
    assert passage.labelled_by == "toy"
    assert list(passage.spans) == [("PER", 3, 5), ("LOC", 8, 10)]
    assert "--noisy" in data_command(*flags, "--id-field", "n").out


def test_there_is_no_default_endpoint(settings, data_command, llm, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", settings.pop("endpoint"))
    assert "--endpoint" in data_command(*as_flags(settings), status=2).err
    with pytest.raises(InputError, match="--endpoint"):
        pipeline.annotate_corpus(**settings, endpoint="")
    assert not llm.calls


def test_the_examples_are_labelled_too_but_never_with_their_own_document(annotate, llm, tmp_path):
    annotate(examples=tmp_path / "gold.conll")
    assert [row["text"] for row in rows(tmp_path)] == ["Ada saw London", "It rained", "Mr Babbage", *TEXTS]
    shown = {call.text: {each["content"] for each in call.body["messages"][1:-1:2]} for call in llm.calls}
    assert shown["It rained"] == {"Mr Babbage"}
    assert shown["Mr Babbage"] == {"Ada saw London", "It rained"}
    assert shown[TEXTS[0]] == {"Ada saw London", "It rained", "Mr Babbage"}


def test_examples_with_other_names_for_types_need_renaming(annotate, llm, tmp_path):
    (tmp_path / "gold.conll").write_text(GOLD.replace("PER", "Person").replace("LOC", "City"))
    with pytest.raises(InputError, match="--rename Person=PER"):
        annotate(examples=tmp_path / "gold.conll")
    annotate(examples=tmp_path / "gold.conll", rename=["Person=PER"])
    prompts = str([call.body["messages"] for call in llm.calls])
    assert '{"text": "Ada", "type": "PER"}]' in prompts
    assert "City" not in prompts


def test_a_dry_run_foretells_each_larger_sample_which_pays_only_for_what_is_new(annotate, llm, tmp_path):
    assert annotate(dry_run=True)["prompt_tokens"] > 0
    assert not (tmp_path / "out").exists()
    for max_words in (20, 70, 70, None):
        flags = {"max_words": max_words, "examples": tmp_path / "gold.conll"}
        sent = len(llm.calls)
        foretold = annotate(dry_run=True, **flags)
        assert len(llm.calls) == sent
        summary = annotate(**flags)
        assert foretold["requests"] == summary["requests"] == len(llm.calls) - sent
        assert foretold["reused"] == summary["reused"] == sent
        assert len(" ".join(llm.texts).split()) <= (max_words or 1000)
        assert sorted(llm.texts) == sorted(row["text"] for row in rows(tmp_path))
    assert len(llm.calls) == 23


def test_many_examples_leave_half_of_max_words_to_the_corpus(annotate, llm, tmp_path):
    (tmp_path / "gold.conll").write_text("".join(f"Ada B-PER\n{number} O\n\n" for number in range(50)))
    annotate(max_words=28, examples=tmp_path / "gold.conll")
    assert sorted(text.split()[0] for text in llm.texts) == ["Ada"] * 7 + ["Note"] * 2


def test_a_failed_document_is_left_out_until_the_next_run(annotate, llm, tmp_path, caplog):
    llm.behave = lambda call: mock_llm.error(500, f"Bearer {KEY}") if call.text == TEXTS[3] else None
    summary = annotate()
    assert (summary["documents"], summary["failed"]) == (19, 1)
    assert TEXTS[3] not in [row["text"] for row in rows(tmp_path)]
    assert "notes.txt@105" in caplog.text
    assert KEY not in caplog.text
    assert not any(KEY in path.read_text() for path in (tmp_path / "out").rglob("*") if path.is_file())

    llm.behave = lambda call: None
    assert annotate()["requests"] == 1
    assert [row["text"] for row in rows(tmp_path)] == TEXTS


def test_nothing_is_published_if_nothing_was_labelled(annotate, llm, tmp_path):
    llm.behave = lambda call: mock_llm.completion(None, refusal="No.")
    with pytest.raises(RunError, match=r"No document was labelled.*refused"):
        annotate()
    assert not rows(tmp_path)


def test_other_settings_need_overwrite_and_an_edited_file_stays(annotate, llm, tmp_path):
    annotate()
    (tmp_path / "notes.txt").write_text("\n".join([*TEXTS, "Ada again."]))
    for flags in ({}, {"llm": "other"}):
        with pytest.raises(InputError, match="--overwrite"):
            annotate(**flags)
    assert annotate(overwrite=True)["requests"] == 1

    labels = tmp_path / "out/annotations.jsonl"
    labels.write_text(labels.read_text().replace("PER", "LOC", 1))
    with pytest.raises(InputError, match="has changed"):
        annotate(max_words=1000)
    labels.unlink()
    assert annotate()["requests"] == 0
    assert len(rows(tmp_path)) == 21


def test_the_stored_sample_of_version_1_opens_and_its_answers_are_reused(annotate, llm, tmp_path):
    shutil.copytree(toy.ROOT / "tests/format_4/annotated", tmp_path / "out")
    assert read_annotations(str(tmp_path / "out"), AnnotationOptions()).types == {"LOC": 1, "PER": 2}
    (tmp_path / "notes.txt").write_text("Ada met Babbage.\nLondon is far.\n")
    assert annotate(overwrite=True)["entities"] == 3
    assert not llm.calls


@pytest.mark.slow
def test_a_killed_job_pays_for_no_answer_twice(settings, llm, tmp_path):
    is_killed = threading.Event()

    def behave(call):
        if TEXTS.index(call.text) >= 8:
            is_killed.wait(60)

    llm.behave = behave
    command = "-m", "pipeline", *as_flags(settings), "--concurrency", 4, "--json"
    with toy.start(*command) as job:
        toy.wait_for(lambda: len(llm.calls) == 12, job)
        job.kill()
        toy.finish(job, None)
    is_killed.set()
    assert not rows(tmp_path)
    summary = json.loads(toy.run(*command).out)
    assert (summary["reused"], summary["requests"]) == (8, 12)
    assert [row["text"] for row in rows(tmp_path)] == TEXTS


@pytest.mark.slow
def test_a_bad_key_stops_the_command_with_its_cause(settings, llm):
    llm.behave = lambda call: mock_llm.error(401, f"Incorrect API key provided: {KEY}")
    message = toy.run("-m", "pipeline", *as_flags(settings), status=2).err
    assert "Incorrect API key provided: $OPENAI_API_KEY" in message
    assert KEY not in message
