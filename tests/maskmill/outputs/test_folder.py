"""A folder holds a whole dataset or none, and nothing of its owner's is harmed."""

import os
import shutil
from dataclasses import replace

import pytest

from maskmill.base.errors import RunError
from maskmill.dataset.manifest import DATASET, read_manifest
from maskmill.outputs.folder import OutputFolder
from pipeline.report.verify import find_damage
from tests import toy

pytestmark = pytest.mark.usefixtures("inline")


def test_overwrite(data_command, flags, tmp_path):
    out = tmp_path / "out"
    data_command(*flags)
    (out / "notes.txt").write_text("mine")
    before = {path: path.read_bytes() for path in out.iterdir()}
    assert "--overwrite" in data_command(*flags, "--seed", 1, status=2).err
    (tmp_path / "bad").write_bytes(b"w1 w2\ncaf\xe9")
    assert "bad, line 2" in data_command(*flags, "--input", tmp_path / "bad", "--overwrite", status=2).err
    assert {path: path.read_bytes() for path in out.iterdir()} == before
    data_command(*flags, "--shards", 3, "--overwrite")
    assert {path.name for path in out.iterdir()} == {
        "manifest.json",
        "tokenizer.json",
        "notes.txt",
        *toy.checksums(out),
    }


@pytest.mark.parametrize("name", ["tokenizer.json", "manifest.json", "train-00000-of-00002.tfrecord"])
def test_files_of_others_are_never_replaced(data_command, flags, tmp_path, name):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / name).write_text("{}")
    assert name in data_command(*flags, "--overwrite", status=2).err
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["{}"]


def test_overwrite_clears_the_list_of_dropped_documents(data_command, flags, tmp_path):
    data_command(*flags, "--min-tokens", 100)
    assert toy.dropped(tmp_path / "out")
    data_command(*flags, "--overwrite")
    assert not (tmp_path / "out/dropped").exists()


def staged(source, output):
    """A build of `source`'s dataset into `output`, ready to publish."""
    folder = OutputFolder(DATASET, str(output), overwrite=True)
    folder.take_over()
    folder.stage({"tokenizer.json": (source / "tokenizer.json").read_bytes()})
    shutil.copytree(source, folder.staging, ignore=shutil.ignore_patterns("*.json"), dirs_exist_ok=True)
    return folder, read_manifest(str(source))


def test_without_a_lock_the_later_of_two_builds_wins_whole(build, corpus, tmp_path):
    first, second = build(corpus), build(corpus, seed=1)
    (early, early_manifest), (late, late_manifest) = (
        staged(first, tmp_path / "out"),
        staged(second, tmp_path / "out"),
    )
    late.publish(late_manifest)
    with pytest.raises(RunError, match="taken over"):
        early.publish(early_manifest)
    assert toy.checksums(tmp_path / "out") == toy.checksums(second)


def test_a_lost_shard_spares_the_old_dataset(build, corpus):
    old = build(corpus)
    before, (folder, manifest) = toy.checksums(old), staged(build(corpus, seed=1), old)
    os.remove(f"{folder.staging}/train-00001-of-00002.tfrecord")
    with pytest.raises(RunError, match="train-00001"):
        folder.publish(manifest)
    assert toy.checksums(old) == before and not list(find_damage(str(old), read_manifest(str(old))))


KILLED_WHILE_PUBLISHING = """
import itertools, os, signal, sys
from maskmill.dataset.manifest import DATASET, read_manifest
from maskmill.outputs.folder import OutputFolder

source, output, build_id, fatal = sys.argv[1:]
calls = itertools.count()
def die_in_time(event, _):
    if event in ("os.rename", "os.remove", "os.rmdir") and next(calls) == int(fatal):
        os.kill(os.getpid(), signal.SIGKILL)
sys.addaudithook(die_in_time)
OutputFolder(DATASET, output, True, build_id=build_id).publish(read_manifest(source))
"""


@pytest.mark.slow
def test_a_kill_at_every_point_of_publishing(build, corpus, tmp_path):
    old, new = build(corpus, shards=2), build(corpus, shards=1, min_tokens=20)
    outcomes = []
    for fatal in range(100):
        out = shutil.copytree(old, tmp_path / f"out{fatal}")
        (out / "notes.txt").write_text("mine")
        folder, manifest = staged(new, out)
        process = toy.start("-c", KILLED_WHILE_PUBLISHING, new, out, folder.build_id, fatal)
        toy.finish(process, None)
        outcomes.append(toy.checksums(out) if (out / "manifest.json").exists() else None)
        assert outcomes[-1] is None or not list(find_damage(str(out), read_manifest(str(out))))

        retried = shutil.copytree(
            out, tmp_path / f"retried{fatal}"
        )  # As a runner would, and as a user would.
        if not (retry := replace(folder, path=str(retried))).is_published():
            retry.publish(manifest)
        assert toy.checksums(retried) == toy.checksums(new)
        assert not list(find_damage(str(retried), manifest))
        staged(new, out)[0].publish(manifest)
        assert {path.name for path in out.iterdir()} == {path.name for path in new.iterdir()} | {"notes.txt"}
        if not process.returncode:
            break
    assert outcomes[0] == toy.checksums(old) and None in outcomes and outcomes[-1] == toy.checksums(new)
