"""A command replaces or deletes only what it wrote."""

import os
import signal

import pytest

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.folders import whole_folder
from maskmill.base.overwriting import check_output_file
from tests import toy


@pytest.fixture
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("model/deep/model.onnx", "dev.conll", "blob", "model2/old.html", "texts/a.txt"):
        storage.write_bytes(name, b"precious")
    os.symlink("../blob", "model/weights")
    os.symlink("model", "alias")
    return ["model/", "dev.conll", "texts/*.txt", None]


@pytest.mark.parametrize(
    "path",
    ["dev.conll", "model/../dev.conll", "alias/deep/model.onnx", "model/weights", "texts/a.txt", "model2"],
)
def test_an_input_is_not_an_output(inputs, path):
    with pytest.raises(InputError, match=f"--html {path} "):
        check_output_file(path, "--html", inputs, own_opening=b"<html>")


def test_inspect_replaces_its_own_page_but_no_file_of_the_dataset(build, data_command):
    dataset = build(toy.documents(20))
    for _ in range(2):
        data_command("inspect", dataset, "--html", dataset / "page.html")
    refusal = data_command("inspect", dataset, "--html", dataset / "manifest.json", status=2)
    assert "would overwrite" in refusal.err
    data_command("verify", dataset)


def test_only_our_own_partial_files_are_deleted(tmp_path):
    for name in ("mine.partial", f"step-1.safetensors.{'0a' * 16}.partial"):
        (tmp_path / name).touch()
    storage.delete_partials(str(tmp_path))
    assert os.listdir(tmp_path) == ["mine.partial"]


def test_the_next_writer_clears_a_killed_one_but_not_a_live_one(tmp_path):
    program = (
        "import os, sys; from maskmill.base.folders import whole_folder\n"
        "with whole_folder(sys.argv[1], 'last'): os.kill(os.getpid(), 9)"
    )
    toy.run("-c", program, tmp_path / "killed", status=-signal.SIGKILL)
    assert len(os.listdir(tmp_path)) == 1
    storage.write_bytes(str(tmp_path / ".mine.partial/notes"), b"")
    with whole_folder(str(tmp_path / "outer"), "last"), whole_folder(str(tmp_path / "inner"), "last"):
        pass
    assert sorted(os.listdir(tmp_path)) == [".mine.partial", "inner", "outer"]
