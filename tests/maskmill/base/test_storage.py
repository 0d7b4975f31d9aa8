"""One behaviour for local paths, file:// URLs and buckets."""

import gc
import os
import uuid
from types import SimpleNamespace

import pytest

from maskmill.base import storage
from maskmill.base.errors import InputError, RunError


def check_files(root):
    folder = f"{root}/run[1]"
    assert (storage.names_in(folder), storage.files_under(folder)) == ([], [])
    assert not storage.exists(folder) and storage.read_in(folder, "a") is None
    for name, content in {"run[1]/a": b"", "run[1]/deep/b": b"0123456789", "run1/a": b"other"}.items():
        storage.write_bytes(f"{root}/{name}", content)
    assert storage.names_in(folder) == ["a", "deep"] and len(storage.files_under(folder)) == 2
    assert storage.exists(folder) and storage.read_in(folder, "a") == b""
    assert storage.size(f"{folder}/deep/b") == 10
    with storage.open_file(f"{folder}/deep/b") as file:
        file.seek(-4, os.SEEK_END)
        assert (file.read(2), file.tell(), file.read(), file.read(1)) == (b"67", 8, b"89", b"")

    with pytest.raises(ZeroDivisionError), storage.create(f"{folder}/a") as file:
        file.write(b"half")
        raise ZeroDivisionError
    del file
    gc.collect()
    assert storage.read_in(folder, "a") == b"" and storage.names_in(folder) == ["a", "deep"]

    storage.move([f"{folder}/deep/b"], [f"{folder}/new/c"])
    assert storage.read_in(folder, "new/c") == b"0123456789" and not storage.exists(f"{folder}/deep/b")
    storage.delete([f"{folder}/a", f"{folder}/never", f"{root}/never"])
    storage.delete_folder(folder)
    assert not storage.exists(folder) and storage.read_in(root, "run1/a") == b"other"


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_local_files(tmp_path, scheme):
    check_files(f"{scheme}{tmp_path}")


def test_a_file_is_on_the_disk_before_it_has_its_name(tmp_path, monkeypatch):
    flushed = []
    monkeypatch.setattr(os, "fsync", lambda fd: flushed.append((os.fstat(fd).st_size, os.listdir(tmp_path))))
    storage.write_bytes(f"{tmp_path}/model", b"12345")
    ((size, (name,)),) = flushed
    assert size == 5 and name.endswith(storage.PARTIAL)
    (tmp_path / name).touch()
    storage.delete_partials(str(tmp_path))
    assert os.listdir(tmp_path) == ["model"]


def test_a_local_failure_is_not_absence(tmp_path):
    (tmp_path / "loop").symlink_to("loop")
    for ask in (storage.exists, storage.names_in, storage.files_under):
        with pytest.raises(OSError, match="symbolic links"):
            ask(f"{tmp_path}/loop")


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with storage.create("~/file") as file:
        file.write(b"here")
    assert (tmp_path / "file").read_bytes() == b"here"


def test_an_unknown_kind_of_url():
    with pytest.raises(InputError, match="gs:// or s3://"):
        storage.exists("ftp://127.0.0.1/corpus")


@pytest.fixture
def root(bucket):
    return f"{bucket.url}/{uuid.uuid4().hex}"


@pytest.mark.slow
def test_objects(root):
    check_files(root)


@pytest.mark.slow
def test_globs(root):
    for name in ("a.txt", "b.json", "deep/c.txt", "x[1]/d.txt"):
        storage.write_bytes(f"{root}/{name}", b"abc")
    for pattern, names in {
        "*.txt": ["a.txt"],
        "**.txt": ["a.txt", "deep/c.txt", "x[1]/d.txt"],
        "deep/**": ["deep/c.txt"],
        "x[[]1]/?.txt": ["x[1]/d.txt"],
        "b.json": ["b.json"],
        "deep": [],
    }.items():
        assert storage.match_urls(f"{root}/{pattern}") == {f"{root}/{name}": 3 for name in names}


@pytest.mark.slow
def test_a_refusal_is_not_absence(bucket, root, monkeypatch):
    storage.write_bytes(f"{root}/a", b"abc")
    monkeypatch.setattr(bucket.watch, "failing", 403)
    for ask in (storage.exists, storage.names_in, storage.files_under, lambda at: storage.read_in(at, "a")):
        with pytest.raises(RunError, match=root):
            ask(root)


@pytest.mark.slow
def test_a_small_read_is_small(bucket, root):
    storage.write_bytes(f"{root}/large", bytes(20 << 20))
    bucket.watch.seen.clear()
    with storage.open_file(f"{root}/large") as file:
        file.seek(1000)
        assert file.read(100) == bytes(100)
    assert sum(request.fetched for request in bucket.watch.seen) < 1.1 * (1 << 20)


@pytest.mark.slow
def test_a_second_write_to_an_object_waits_a_second(root, monkeypatch):
    waits = []
    monkeypatch.setattr(
        "maskmill.base.buckets.time", SimpleNamespace(sleep=waits.append, monotonic=lambda: 5)
    )
    for name in "aba":
        storage.write_bytes(f"{root}/{name}", b"abc")
    assert waits == [0, 0, 1]
