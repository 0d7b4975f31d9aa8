"""`build` goes on from its finished work, and `build --append` adds files."""

import itertools
import random
import shutil
from collections import Counter

import numpy as np
import pytest

import pipeline
from maskmill.dataset.manifest import read_manifest
from pipeline.report.verify import find_damage
from pipeline.runners import spill
from pipeline.workers import tokenizing
from pipeline.workers.route import overlapping_parts
from tests import toy
from tests.pipeline.workers.test_resuming import Killed, run_until_killed
from tests.test_stored_files import FORMAT_1

OLD = toy.documents(60, 1, (60, 120))
NEW = toy.documents(15, 2, (60, 120))
CLEANING = {"dedup": "near", "drop_repeated_lines": 5}


@pytest.fixture
def texts(tmp_path, monkeypatch):
    monkeypatch.setattr("maskmill.corpus.plan._MAX_FILES_PER_TASK", 1)
    (tmp_path / "in").mkdir()
    for number in range(3):
        toy.write_jsonl(tmp_path / f"in/{number}", OLD[number::3])
    return tmp_path / "in"


@pytest.fixture
def run(inline, texts, vocab, tmp_path):
    defaults = {"sequence_length": 32, "shards": 2, "workers": 1, "validation_fraction": 0.2}
    return lambda name, **flags: pipeline.build(texts, tmp_path / name, vocab, **defaults | flags)


@pytest.fixture
def tokenized(monkeypatch):
    """The documents that have been tokenized."""
    documents = []
    batch = tokenizing.TokenizedBatch
    monkeypatch.setattr(
        tokenizing, "TokenizedBatch", lambda some, *ids: documents.extend(some) or batch(some, *ids)
    )
    return documents


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def token_counts(folder, split):
    original = toy.rows(folder, split).original
    return Counter(original[original > toy.MASK].tolist())


def stop_at_bundle(number, run, error=Killed):
    bundles = itertools.count()

    def run_bundle(*arguments):
        if next(bundles) == number:
            raise error
        return spill.run_bundle(*arguments)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(error):
        patch.setattr("pipeline.runners.local.run_bundle", run_bundle)
        run()


@pytest.mark.parametrize(
    ("flags", "step"),
    [
        ({}, 11),
        pytest.param({}, 2, marks=pytest.mark.slow),
        pytest.param(CLEANING, 5, marks=pytest.mark.slow),
    ],
)
def test_killed_at_any_moment_a_build_gives_the_same_bytes(run, texts, tokenized, tmp_path, flags, step):
    toy.write_jsonl(texts / "copies", [OLD[0], f"{OLD[1]} w1"])
    run("whole", **flags)
    for moment in itertools.count(0, step):
        tokenized.clear()
        if not run_until_killed(lambda: run(str(moment), **flags), moment):  # noqa: B023
            break
        run(str(moment), **flags | {"workers": 3})
        assert contents(tmp_path / str(moment)) == contents(tmp_path / "whole")
        assert len(tokenized) <= 62 + (62 if flags else 20)  # The bundle that was under way is made again.
    assert moment > 20


@pytest.mark.parametrize(("change", "reused"), [("nothing", 40), ("seed", 0), ("text", 20), ("damage", 0)])
def test_work_is_reused_only_if_nothing_behind_it_changed(run, texts, tokenized, tmp_path, change, reused):
    stop_at_bundle(2, lambda: run("out"), KeyboardInterrupt)
    with pytest.raises(pipeline.InputError, match="is unfinished"):
        pipeline.read_batches(tmp_path / "out")
    if change == "text":
        first = next(path for path in texts.iterdir() if tokenized[0].text in path.read_text())
        first.write_text(first.read_text().replace("w1", "w2"))
    for path in (
        tmp_path.glob("out/.maskmill-parts/shuffle/[0-9a-f]*[0-9a-f]/*") if change == "damage" else ()
    ):
        path.write_bytes(path.read_bytes()[::-1])
    flags = {"seed": 1} if change == "seed" else {}
    assert run("out", **flags)["reused"] == reused
    run("fresh", **flags)
    assert contents(tmp_path / "out") == contents(tmp_path / "fresh")


def test_a_finished_shard_is_kept_and_a_damaged_one_is_written_again(run, tmp_path):
    stop_at_bundle(5, lambda: run("out"))
    damaged, kept = sorted(tmp_path.glob("out/.maskmill/*/train-*"))
    damaged.write_bytes(damaged.read_bytes()[::-1])
    written_at = kept.stat().st_mtime_ns
    assert run("out")["reused"] == 60
    assert (tmp_path / "out" / kept.name).stat().st_mtime_ns == written_at
    assert not list(find_damage(str(tmp_path / "out"), read_manifest(str(tmp_path / "out"))))


def test_an_append_leaves_the_old_shards_and_holds_a_fresh_builds_tokens(
    run, texts, tokenized, data_command, tmp_path
):
    run("out", append=True)
    before = toy.checksums(tmp_path / "out")
    toy.write_jsonl(texts / "new", [*NEW, ""])
    tokenized.clear()
    appended = run("out", append=True, shards=1)
    assert (len(tokenized), appended["reused"], appended["format_version"]) == (15, 60, 3)
    assert toy.checksums(tmp_path / "out").items() > before.items()
    assert "is whole" in data_command("verify", tmp_path / "out").out
    assert "75" in data_command("inspect", tmp_path / "out").out
    fresh = run("fresh")
    for name in ("documents", "tokens", "tokens_written", "tokens_dropped", "dropped_documents", "files"):
        assert appended["stats"][name] == fresh["stats"][name]
    for split in ("train", "validation"):
        assert token_counts(tmp_path / "out", split) == token_counts(tmp_path / "fresh", split)
    assert run("out", append=True)["reused"] == 75


def test_the_reader_spreads_new_rows_among_the_old(run, texts, tmp_path):
    run("out")
    old_rows = set(map(bytes, toy.rows(tmp_path / "out").masked))
    toy.write_jsonl(texts / "new", NEW)
    run("out", append=True)
    is_new = np.array([bytes(row) not in old_rows for row in toy.rows(tmp_path / "out").masked])
    assert len(is_new) - is_new.sum() == len(old_rows)
    assert np.abs(is_new.cumsum() - is_new.mean() * np.arange(1, len(is_new) + 1)).max() < 1


@pytest.mark.parametrize("dedup", ["exact", "near"])
def test_new_documents_are_compared_with_those_of_every_earlier_build(
    run, texts, monkeypatch, tmp_path, dedup
):
    def append(name, documents, partitions):
        monkeypatch.setattr("pipeline.workers.recipe.default_shards", lambda _: partitions)
        toy.write_jsonl(texts / name, documents)
        return run("out", append=True, dedup=dedup)

    append("first", [], 5)
    append("second", NEW, 2)
    earlier = OLD[::6] + NEW[::3]
    near = [f"{text} w1" for text in earlier]
    stats = append("third", [*earlier, earlier[0], *near, "w1 w2 w3"], 3)["stats"]
    assert stats["dropped_documents"] == {"exact_duplicate": 16} | (
        {"near_duplicate": 15} if dedup == "near" else {}
    )
    assert all("third" in row["id"] for row in toy.dropped(tmp_path / "out"))
    assert not any("third" in row["kept"] for row in toy.dropped(tmp_path / "out"))
    assert append("only-copies", earlier, 1)["stats"]["documents"] == stats["documents"]
    assert not list(find_damage(str(tmp_path / "out"), read_manifest(str(tmp_path / "out"))))


def test_a_line_that_was_removed_is_removed_from_new_documents_too(run, texts):
    toy.write_jsonl(texts / "menus", [f"w1 w2 w3\n{text}" for text in NEW[:5]])
    run("out", **CLEANING)
    toy.write_jsonl(texts / "new", [f"w1 w2 w3\n{NEW[5]}"])
    assert run("out", append=True, **CLEANING)["stats"]["dropped_lines"] == 6


def test_every_hash_of_a_partition_lies_in_the_parts_that_overlap_it():
    rng = random.Random(0)
    for _ in range(2000):
        parts, others, top_bits = rng.randint(1, 40), rng.randint(1, 40), rng.getrandbits(32)
        assert top_bits * others >> 32 in overlapping_parts(top_bits * parts >> 32, parts, others)


@pytest.mark.parametrize("step", [17, pytest.param(3, marks=pytest.mark.slow)])
def test_a_killed_append_leaves_a_whole_dataset(run, texts, tmp_path, step):
    run("first", dedup="exact")
    toy.write_jsonl(texts / "new", NEW + OLD[:2])
    shutil.copytree(tmp_path / "first", tmp_path / "whole")
    run("whole", append=True, dedup="exact")
    for moment in itertools.count(0, step):
        output = shutil.copytree(tmp_path / "first", tmp_path / str(moment))
        if not run_until_killed(lambda: run(str(moment), append=True, dedup="exact"), moment):  # noqa: B023
            break
        assert not list(find_damage(str(output), read_manifest(str(output))))
        run(str(moment), append=True, dedup="exact")
        assert contents(output) == contents(tmp_path / "whole")


def test_an_append_names_what_has_changed_and_the_cure_works(run, texts, tmp_path):
    run("out", dedup="exact")
    toy.write_jsonl(texts / "new", NEW)

    def refusal(**flags):
        with pytest.raises(pipeline.InputError) as error:
            run("out", **{"dedup": "exact", "append": True} | flags)
        return str(error.value)

    assert "use --append" in refusal(append=False)
    assert "--sequence-length was 32 and is now 16" in refusal(sequence_length=16)
    assert "--dedup was exact and is now none" in refusal(dedup="none")
    (history := min(tmp_path.glob("out/history/*"))).unlink()
    assert f"{history} is missing" in refusal()
    toy.write_jsonl(texts / "1", NEW)
    assert "in/1 has changed" in refusal()
    (texts / "0").unlink()
    assert "in/0 is no longer among the input" in refusal()
    assert run("out", overwrite=True)["stats"]["documents"] == 50
    assert not (tmp_path / "out/history").exists()


def test_a_released_dataset_is_refused_with_the_cure(run, tmp_path):
    shutil.copytree(FORMAT_1 / "data", tmp_path / "out")
    with pytest.raises(pipeline.InputError, match=r"earlier release.*--overwrite in place of --append"):
        run("out", append=True)
    run("out", overwrite=True)
    assert run("out", append=True)["reused"] == 60


@pytest.mark.slow
def test_a_build_in_a_bucket_goes_on_and_appends(bucket, inline, texts, vocab):
    for name in "01":
        bucket.put(f"grown-in/{name}", (texts / name).read_bytes())

    def build(**flags):
        return pipeline.build(f"{bucket.url}/grown-in", f"{bucket.url}/grown", vocab, dedup="near", **flags)

    stop_at_bundle(3, build, KeyboardInterrupt)
    assert build()["reused"] == 40
    bucket.put("grown-in/2", toy.write_jsonl(texts / "new", [*NEW, f"{OLD[0]} w1"]).read_bytes())
    assert build(append=True)["stats"]["dropped_documents"] == {"near_duplicate": 1}
    assert not list(find_damage(f"{bucket.url}/grown", read_manifest(f"{bucket.url}/grown")))
    assert not [name for name in bucket.names() if name.startswith("grown/.")]
