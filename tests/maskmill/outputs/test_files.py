"""A command replaces a file only if it wrote it, and nobody has changed it since."""

import os
from pathlib import Path

import pytest

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.outputs.files import check_output_file, write_output_file
from tests import toy


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    storage.write_bytes("labels/mine.jsonl", b"precious")
    os.symlink("labels/mine.jsonl", "link")
    os.mkfifo("pipe")
    write_output_file("page", "--html", b"first")


@pytest.mark.parametrize("path", ["labels/mine.jsonl", "link", "labels", "pipe"])
def test_a_users_file_is_refused(path):
    with pytest.raises(InputError, match=f"--html {path} "):
        check_output_file(path, "--html", [])
    with pytest.raises(InputError, match=f"--html {path} "):
        write_output_file(path, "--html", b"page")
    assert Path("link").read_bytes() == b"precious"


def test_its_own_file_is_replaced_until_somebody_changes_it():
    write_output_file("page", "--html", b"second")
    assert Path("page").read_bytes() == b"second"
    Path("page").write_bytes(b"second, corrected")
    with pytest.raises(InputError, match=r"has changed since.*delete it"):
        write_output_file("page", "--html", b"third")
    os.remove("page")
    write_output_file("page", "--html", b"third")


def test_its_own_file_is_kept_from_another_flag_and_when_it_is_an_input():
    with pytest.raises(InputError, match="didn't write"):
        check_output_file("page", "--predictions", [])
    with pytest.raises(InputError, match="that this command uses"):
        check_output_file("labels/../page", "--html", [None, "page"])


def test_an_empty_file_has_nothing_to_lose():
    Path("from-mktemp").touch()
    write_output_file("from-mktemp", "--html", b"page")
    assert Path("from-mktemp").read_bytes() == b"page"


def test_inspect_replaces_its_own_page_but_no_file_of_the_dataset(build, data_command):
    dataset = build(toy.documents(20))
    for _ in range(2):
        data_command("inspect", dataset, "--html", dataset / "page.html")
    refusal = data_command("inspect", dataset, "--html", dataset / "manifest.json", status=2)
    assert "would overwrite" in refusal.err
    data_command("verify", dataset)


def test_only_our_own_partial_files_are_deleted():
    for name in ("mine.partial", f"step-1.safetensors.{'0a' * 16}.partial"):
        Path("labels", name).touch()
    storage.delete_partials("labels")
    assert sorted(os.listdir("labels")) == ["mine.jsonl", "mine.partial"]
