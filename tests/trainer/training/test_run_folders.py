"""Runs whose folders have been damaged or mixed up."""

import errno
import json
import os
import shutil

import pytest

import trainer
from pipeline import InputError
from tests.trainer.runs import checkpoints, difference
from trainer.training.metrics_log import _in_table

pytestmark = pytest.mark.slow

FLAGS = {"steps": 2, "batch_size": 4, "validate_every": 5}


@pytest.fixture(scope="module")
def finished(dataset, micro, tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    trainer.pretrain(dataset, micro, folder, **FLAGS)
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def test_a_lost_model_is_written_again(dataset, micro, finished, run):
    (run / "model/model.safetensors").unlink()
    trainer.pretrain(dataset, micro, run, **FLAGS)
    assert difference(finished, run) == 0


def test_a_checkpoint_of_another_run_is_refused(dataset, micro, run):
    (run / "run.json").write_text(json.dumps(json.loads((run / "run.json").read_text()) | {"id": "another"}))
    with pytest.raises(InputError, match=f"{checkpoints(run)[-1].name} is from another run"):
        trainer.pretrain(dataset, micro, run, **FLAGS)


def test_a_failed_listing_is_not_taken_for_no_checkpoints(dataset, micro, run):
    shutil.rmtree(run / "checkpoints")
    (run / "checkpoints").symlink_to("checkpoints")
    with pytest.raises(OSError, match="checkpoints"):
        trainer.pretrain(dataset, micro, run, **FLAGS)


def test_a_full_disk_leaves_no_part_of_a_checkpoint(train_command, dataset, micro, run, monkeypatch):
    def fsync(_):
        if any(run.glob("checkpoints/*.partial")):
            raise OSError(errno.ENOSPC, "No space left on device")

    checkpoints(run)[-1].unlink()
    monkeypatch.setattr(os, "fsync", fsync)
    flags = "--data", dataset, "--model", micro, "--output", run, "--steps", 2, "--batch-size", 4
    assert "Free some disk space, and run the same" in train_command("pretrain", *flags, status=1).err
    assert not os.listdir(run / "checkpoints")


def test_an_edited_config_is_refused(dataset, micro, run, changed_copy):
    with pytest.raises(InputError, match=r"config\.json of --model was"):
        trainer.pretrain(dataset, changed_copy(micro, "config.json", hidden_act="relu"), run, **FLAGS)


def test_a_run_from_before_a_flag_existed_keeps_what_it_went_by(dataset, micro, run):
    record = json.loads((run / "run.json").read_text())
    del record["settings"]["schedule"]
    (run / "run.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="--schedule was linear and is now trapezoid"):
        trainer.pretrain(dataset, micro, run, schedule="trapezoid", **FLAGS)


def test_a_path_stays_text_in_the_model_card():
    assert not set(_in_table("a|<img src=x>\n`\x1b")) & set("|<>\n`\x1b")
