"""Output folders that hold a user's own files, or a run with other settings."""

import json
import shutil

import pytest

import trainer
from maskmill import InputError
from tests.test_stored_files import FORMAT_1, FORMAT_2, RESUME
from trainer.training.run_folders import RunFolders

OWN_FILES = [
    {"metrics.jsonl": '{"step": 1, "split": "mine"}'},
    {"curves.png": "mine"},
    {"run.json": "mine"},
    {"run.json": '{"settings": {"seed": 0}}'},
    {"run.json": '{"settings": {}}', "model/config.json": "{}"},
    {"checkpoints/mine.partial": "mine"},
    {"model/README.md": "mine"},
    {"model": "mine"},
]


def write_files(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def read_files(folder):
    return {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("files", OWN_FILES, ids=" ".join)
@pytest.mark.parametrize("command", ["pretrain", "ner-train"])
def test_a_folder_with_a_users_files_is_refused_untouched(train_command, tmp_path, command, files):
    write_files(tmp_path, files)
    data = ("--data", FORMAT_1 / "data") if command == "pretrain" else ("--train", FORMAT_2 / "dev.conll")
    message = train_command(command, *data, "--model", FORMAT_1 / "model", "--output", tmp_path, status=2).err
    assert f"such as {tmp_path / next(iter(files))}" in message and "Use a new --output" in message
    assert read_files(tmp_path) == files


def test_other_files_and_a_run_that_saved_nothing_are_no_obstacle(tmp_path):
    write_files(tmp_path, {"notes.txt": "mine", "logs/mine.log": "mine"})
    assert RunFolders.find(str(tmp_path)).stored_record() is None
    write_files(tmp_path, {"run.json": (FORMAT_1 / "run/run.json").read_text(), "metrics.jsonl": ""})
    assert RunFolders.find(str(tmp_path)).stored_record() is None


@pytest.fixture
def run(tmp_path):
    return shutil.copytree(FORMAT_1 / "run", tmp_path / "run")


def test_an_edited_config_is_refused(run, changed_copy):
    """The stored run is older than the checksum of the config, so it is first resumed once."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("trainer.training.loop._Loop.train", lambda _: None)
        patch.setattr("trainer.training.loop._Loop.finish", lambda _: {})
        trainer.pretrain(FORMAT_1 / "data", FORMAT_1 / "model", run, **RESUME)
    edited = changed_copy(FORMAT_1 / "model", "config.json", hidden_act="relu")
    with pytest.raises(InputError, match=r"config\.json of --model was"):
        trainer.pretrain(FORMAT_1 / "data", edited, run, **RESUME)


def test_a_run_from_before_a_flag_existed_keeps_the_value_that_it_had(run):
    assert "schedule" not in json.loads((run / "run.json").read_text())["settings"]
    with pytest.raises(InputError, match="--schedule was linear and is now trapezoid"):
        trainer.pretrain(FORMAT_1 / "data", FORMAT_1 / "model", run, schedule="trapezoid", **RESUME)
