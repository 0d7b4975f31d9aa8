"""`tag` and `label` go on from their finished parts, and `--append` adds files."""

import contextlib
import errno
import itertools
import json
import os
import re
import shutil
import signal
from importlib import metadata

import pytest

import pipeline
from maskmill.base import storage
from maskmill.labelling.corpus import LabelledCorpus
from pipeline.runners.package import pinned
from pipeline.workers.labelling import Labelling
from pipeline.workers.tagging import Tagging
from tests import toy
from tests.test_stored_files import EXPORT_1

MODEL = EXPORT_1 / "int8"


class Killed(BaseException):
    """Nothing runs after it, as after SIGKILL."""


@pytest.fixture
def texts(tmp_path, monkeypatch):
    monkeypatch.setattr("pipeline.jobs.run._SMALLEST_PART", 1000)
    (tmp_path / "in").mkdir()
    for number in range(3):
        toy.write_jsonl(tmp_path / f"in/{number}", toy.documents(12, number, (15, 20)))
    return tmp_path / "in"


@pytest.fixture(params=["tag", "label"])
def job(request, inline, texts, vocab):
    if request.param == "tag":
        return lambda output, **flags: pipeline.tag_corpus(texts, output, MODEL, **flags)
    return lambda output, **flags: pipeline.label_corpus(texts, output, vocab, model=MODEL, **flags)


@pytest.fixture
def written(monkeypatch):
    """The tasks whose parts have been written."""
    tasks = []
    for kind in (Tagging, Labelling):

        def write_part(self, task, folder, original=kind.write_part):
            result = original(self, task, folder)
            tasks.append(task)
            return result

        monkeypatch.setattr(kind, "write_part", write_part)
    return tasks


def parts(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if "-of-" in path.name}


@contextlib.contextmanager
def killed_at(moment):
    """From the given change to the file system on, every change fails."""
    changes = itertools.count()

    def guarded(function):
        def call(*args, **kwargs):
            if next(changes) >= moment:
                raise Killed
            return function(*args, **kwargs)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "remove", "rmdir", "unlink"):
            patch.setattr(os, name, guarded(getattr(os, name)))
        yield


def run_until_killed(run, moment):
    """Returns whether the job was killed."""
    try:
        with killed_at(moment):
            run()
    except Killed:
        return True
    return False


def test_killed_at_any_moment_the_job_gives_the_same_bytes_and_redoes_one_part(job, written, tmp_path):
    job(tmp_path / "whole")
    part_count = len(written)
    assert part_count == 3
    for moment in itertools.count(0, 3):
        output = tmp_path / str(moment)
        written.clear()
        if not run_until_killed(lambda: job(output), moment):  # noqa: B023
            break
        job(output)
        assert not list(output.glob(".*"))
        assert parts(output) == parts(tmp_path / "whole") and len(written) <= part_count + 1
    assert moment > 20


@pytest.fixture
def fill_the_disk(monkeypatch):
    def fail_the_third_part(run):
        markers = itertools.count()
        create = storage.create

        def write(path, **flags):
            if path.endswith("/finished") and next(markers) == 2:
                raise OSError(errno.ENOSPC, "No space left on device")
            return create(path, **flags)

        with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
            patch.setattr(storage, "create", write)
            run()

    return fail_the_third_part


def test_an_unfinished_folder_says_how_to_go_on(job, fill_the_disk, data_command, written, caplog, tmp_path):
    fill_the_disk(lambda: job(tmp_path / "out"))
    assert "finished parts are kept" in caplog.text and os.listdir(tmp_path / "out") == [".maskmill-parts"]
    assert "is unfinished" in data_command("verify", tmp_path / "out", status=2).err
    assert job(tmp_path / "out", workers=3).get("reused", 24) == 24 and len(written) == 4
    assert not list((tmp_path / "out").glob(".*"))


@pytest.mark.parametrize(("change", "redone"), [("flags", 3), ("text", 2), ("damage", 3)])
def test_work_is_reused_only_if_nothing_behind_it_changed(
    job, fill_the_disk, texts, written, tmp_path, change, redone
):
    fill_the_disk(lambda: job(tmp_path / "out"))
    if change == "text":
        first = texts / os.path.basename(written[0][0].path)
        first.write_text(first.read_text().replace("w1", "w2"))
    for path in tmp_path.glob("out/.maskmill-parts/*/[rt]*") if change == "damage" else ():
        path.write_bytes(path.read_bytes()[:-1])
    written.clear()
    job(tmp_path / "out", **{"text_field": "text"} if change == "flags" else {})
    assert len(written) == redone


def test_told_to_skip_a_bad_row_a_job_keeps_the_parts_that_it_had_finished(job, texts, written, tmp_path):
    with (texts / "2").open("a") as file:
        file.write("{broken\n")
    with pytest.raises(pipeline.InputError, match="--on-error skip"):
        job(tmp_path / "out")
    finished = list(written)
    job(tmp_path / "out", on_error="skip")
    assert finished and len(written) == 3


def rows(folder):
    return sorted(toy.tagged(folder), key=lambda row: row["id"])


def test_appending_gives_a_fresh_runs_rows_and_a_kill_keeps_the_earlier_ones(
    inline, texts, written, tmp_path
):
    pipeline.tag_corpus(texts, tmp_path / "first", MODEL, append=True)
    toy.write_jsonl(texts / "new", toy.documents(30, 9, (15, 20)))
    fresh = pipeline.tag_corpus(texts, tmp_path / "fresh", MODEL)
    for moment in itertools.count(0, 2):
        output = shutil.copytree(tmp_path / "first", tmp_path / str(moment))
        written.clear()
        was_killed = run_until_killed(lambda: pipeline.tag_corpus(texts, output, MODEL, append=True), moment)  # noqa: B023
        assert (
            parts(output).items() >= parts(tmp_path / "first").items() and (output / "summary.json").exists()
        )
        summary = pipeline.tag_corpus(texts, output, MODEL, append=True)
        assert rows(output) == rows(tmp_path / "fresh") and summary["reused"] >= 36
        assert (summary["types"], summary["stats"], summary["format_version"]) == (
            fresh["types"],
            fresh["stats"],
            2,
        )
        assert all(byte_range.path.endswith("new") for task in written for byte_range in task)
        if not was_killed:
            break


def test_appending_refuses_a_changed_file_a_missing_one_and_another_model(inline, texts, tmp_path):
    pipeline.tag_corpus(texts, tmp_path / "out", MODEL)
    with pytest.raises(pipeline.InputError, match="--model was"):
        pipeline.tag_corpus(texts, tmp_path / "out", EXPORT_1 / "float32", append=True)
    (texts / "1").write_text((texts / "1").read_text().replace("w1", "w2"))
    with pytest.raises(pipeline.InputError, match="in/1 has changed"):
        pipeline.tag_corpus(texts, tmp_path / "out", MODEL, append=True)
    (texts / "0").unlink()
    with pytest.raises(pipeline.InputError, match="in/0 is no longer"):
        pipeline.tag_corpus(texts, tmp_path / "out", MODEL, append=True)


@pytest.mark.slow
def test_after_a_real_sigkill_the_next_run_is_whole(inline, tmp_path):
    source = toy.write_jsonl(tmp_path / "in", toy.documents(2000))
    out = tmp_path / "out"
    process = toy.start(
        "-m", "pipeline", "tag", "--model", MODEL, "--input", source, "--output", out, "--workers", 2
    )
    toy.wait_for(lambda: any(out.glob(".maskmill-parts/*/finished")), process)
    process.kill()
    toy.finish(process, -signal.SIGKILL)
    assert not list(out.glob("**/*.jsonl"))
    assert pipeline.tag_corpus(source, out, MODEL)["reused"] > 0
    assert len(toy.tagged(out)) == 2000 and not list(out.glob(".*"))


@pytest.mark.slow
def test_a_job_in_a_bucket_goes_on_and_appends(bucket, inline, texts, fill_the_disk):
    bucket.put("resumed-in/a", (texts / "0").read_bytes() * 3)
    arguments = f"{bucket.url}/resumed-in", f"{bucket.url}/resumed", MODEL
    fill_the_disk(lambda: pipeline.tag_corpus(*arguments))
    assert 0 < pipeline.tag_corpus(*arguments)["reused"] < 36
    bucket.put("resumed-in/b", (texts / "1").read_bytes())
    summary = pipeline.tag_corpus(*arguments, append=True)
    assert (summary["documents"], summary["reused"]) == (48, 36)
    assert sum(name.startswith("resumed/") for name in bucket.names()) == summary["parts"] + 1


@pytest.mark.parametrize("damage", ["emptied", "deleted"])
def test_appending_names_a_part_that_is_lost_and_the_cure_works(job, tmp_path, damage):
    job(tmp_path / "out")
    part = min(path for path in (tmp_path / "out").glob("*-of-*") if path.stat().st_size)
    part.write_bytes(b"") if damage == "emptied" else part.unlink()
    with pytest.raises(pipeline.InputError, match=f"{part.name} (is missing|has changed).*--overwrite"):
        job(tmp_path / "out", append=True)
    assert job(tmp_path / "out", overwrite=True)["documents"] == 36


def test_overwrite_spares_a_part_that_somebody_has_corrected(inline, texts, tmp_path):
    pipeline.tag_corpus(texts, tmp_path / "out", MODEL)
    part = min((tmp_path / "out").glob("*.jsonl"))
    part.write_text(corrected := part.read_text().replace('"id"', '"ID"'))
    with pytest.raises(pipeline.InputError, match=f"{part.name} has changed"):
        pipeline.tag_corpus(texts, tmp_path / "out", MODEL, overwrite=True)
    assert part.read_text() == corrected


def test_a_repeated_id_is_counted_and_named_across_files_and_appends(job, texts, vocab, caplog, tmp_path):
    def write(name, *ids):
        (texts / name).write_text("".join(json.dumps({"key": id, "text": "w1 w2 w3"}) + "\n" for id in ids))

    write("0", "a", "b", "b")
    write("1", "c", "a")
    write("2", "d")
    job(tmp_path / "out", id_field="key")
    assert "2 documents have the id of another, such as 'a'" in caplog.text
    write("3", "d", "e")
    job(tmp_path / "out", id_field="key", append=True)
    assert "3 documents have the id of another" in caplog.text
    stats = pipeline.build(texts, tmp_path / "data", vocab, id_field="key")["stats"]
    assert (stats["repeated_ids"], stats["repeated_id_examples"]) == (3, ["a", "b", "d"])


def labelled_records(folder):
    corpus = LabelledCorpus.open(str(folder))
    return sorted([*corpus.records("train"), *corpus.records("validation")])


def test_a_sample_of_labels_grows_into_the_whole_with_no_document_labelled_twice(
    inline, texts, vocab, data_command, tmp_path
):
    def label(name, **flags):
        return pipeline.label_corpus(texts, tmp_path / name, vocab, model=MODEL, **flags)

    assert 80 < label("out", max_words=100)["words"] <= 100
    first = parts(tmp_path / "out")
    assert label("out", max_words=300, append=True) == label("larger", max_words=300)
    assert labelled_records(tmp_path / "out") == labelled_records(tmp_path / "larger")
    assert label("out", max_words=200, append=True) == label("larger", max_words=300)
    toy.write_jsonl(texts / "new", toy.documents(5, 9, (15, 20)))
    assert label("out", append=True) == label("whole")
    assert labelled_records(tmp_path / "out") == labelled_records(tmp_path / "whole")
    assert (
        toy.manifest(tmp_path / "out")["reading_stats"] == toy.manifest(tmp_path / "whole")["reading_stats"]
    )
    assert parts(tmp_path / "out").items() > first.items()
    assert "is whole" in data_command("verify", tmp_path / "out").out


def test_a_slow_teacher_shows_its_progress_inside_a_part(vocab, data_command, monkeypatch, tmp_path):
    monkeypatch.setattr("pipeline.runners.stage_progress.SECONDS_BETWEEN_LINES", 0)
    source = toy.write_jsonl(tmp_path / "in", toy.documents(40, lengths=(20, 60)))
    flags = "--input", source, "--output", tmp_path / "out", "--tokenizer", vocab, "--workers", 1
    lines = data_command("label", "--model", MODEL, *flags).err
    assert len(set(re.findall(r"^Label: 0 of 1 parts, (\d+) documents$", lines, re.MULTILINE))) > 5
    assert "Label: 1 of 1 parts, 40 documents" in lines


def test_parts_from_another_onnx_runtime_are_not_reused(job, fill_the_disk, written, monkeypatch, tmp_path):
    fill_the_disk(lambda: job(tmp_path / "out"))
    written.clear()
    version = metadata.version
    monkeypatch.setattr(metadata, "version", lambda name: "1.20" if "onnxruntime" in name else version(name))
    job(tmp_path / "out")
    assert len(written) == 3


def test_workers_get_onnx_runtime_under_the_name_that_it_has_here(monkeypatch, tmp_path):
    storage.write_bytes(
        f"{tmp_path}/made_up_gpu-1.2.dist-info/METADATA", b"Name: made-up-gpu\nVersion: 1.2\n"
    )
    storage.write_bytes(f"{tmp_path}/made_up_gpu-1.2.dist-info/top_level.txt", b"made_up\n")
    storage.write_bytes(f"{tmp_path}/tokenizers-1.0.dist-info/METADATA", b"Name: tokenizers\nVersion: 1.0\n")
    monkeypatch.setattr("sys.path", [str(tmp_path)])
    assert pinned(["made_up"]) == ["tokenizers==1.0", "made-up-gpu==1.2"]
