"""The training loop, on a task that compiles in no time."""

import errno
import os
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from safetensors.numpy import load_file

from maskmill import InputError
from maskmill.base.command import exit_status
from maskmill.base.errors import RunError
from maskmill.base.terminal import as_command
from tests.trainer.runs import checkpoints, difference, entries
from tests.trainer.training.line_fitting import SLOPE, LineFitting, fit
from trainer.training import reporting


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    fit(folder, checkpoint_every=2)
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "run")


def slope_in(path):
    return load_file(path)["slope"][0]


@pytest.mark.parametrize(("best_by", "kept_step", "grade"), [("grade", 20, 0.9), (None, 40, 0.5)])
def test_the_best_model_is_kept_or_else_the_last(tmp_path, best_by, kept_step, grade):
    task = LineFitting(steps=40, validate_every=10, grades=[0.1, 0.9, 0.9, 0.5], best_by=best_by)
    assert fit(tmp_path, task) == {"grade": grade, "step": kept_step}
    kept = slope_in(tmp_path / "model/model.safetensors")
    assert kept == slope_in(tmp_path / f"checkpoints/step-{kept_step:09d}.safetensors")
    assert slope_in(checkpoints(tmp_path)[-1]) == pytest.approx(SLOPE, abs=0.3)
    assert [entry["step"] for entry in entries(tmp_path, "validation")] == [10, 20, 30, 40]


def test_a_loss_that_is_not_finite_is_never_saved(tmp_path):
    with pytest.raises(RunError, match="not finite at step 2"):
        fit(tmp_path, learning_rate=1e30, checkpoint_every=1)
    (saved,) = checkpoints(tmp_path)
    assert all(np.isfinite(tensor).all() for tensor in load_file(saved).values())


def test_a_lost_model_is_written_again(finished, run):
    (run / "model/model.safetensors").unlink()
    fit(run)
    assert difference(finished, run) == 0


def test_a_checkpoint_of_another_run_is_refused(run):
    record = run / "run.json"
    record.write_text(re.sub(r'"id": "\w+"', '"id": "another"', record.read_text()))
    with pytest.raises(InputError, match=f"{checkpoints(run)[-1].name} is from another run"):
        fit(run)


def test_a_failed_listing_is_not_taken_for_no_checkpoints(run):
    shutil.rmtree(run / "checkpoints")
    (run / "checkpoints").symlink_to("checkpoints")
    with pytest.raises(OSError, match="checkpoints"):
        fit(run)


def test_a_full_disk_leaves_no_part_of_a_checkpoint(run, monkeypatch, capfd):
    def fsync(_):
        if any(run.glob("checkpoints/*.partial")):
            raise OSError(errno.ENOSPC, "No space left on device")

    checkpoints(run)[-1].unlink()
    monkeypatch.setattr(os, "fsync", fsync)
    assert exit_status(lambda: fit(run)) == 1
    assert "Free some disk space, and run the same" in capfd.readouterr().err
    assert os.listdir(run / "checkpoints") == ["step-000000002.safetensors"]


def test_files_that_a_user_adds_to_a_run_survive_it(finished, run):
    checkpoints(run)[-1].unlink()
    own = [run / "checkpoints/mine.partial", run / "checkpoints/step-3.safetensors", run / "model/notes.txt"]
    for path in own:
        path.write_text("mine")
    fit(run)
    assert difference(finished, run) == 0

    own.append(run / "model/README.md")
    own[-1].write_text("mine")
    fit(run)
    assert [path.read_text() for path in own] == ["mine"] * 4


def test_the_time_left_leaves_out_compiling(monkeypatch, capfd):
    """On a made-up clock, compiling takes ten minutes and then a step takes a minute."""
    clock = [0.0]
    monkeypatch.setattr("tqdm.std.time", lambda: clock[0])
    monkeypatch.setattr("maskmill.base.progress.time", SimpleNamespace(time=lambda: clock[0]))
    monkeypatch.setattr(reporting, "time", SimpleNamespace(perf_counter=lambda: clock[0]))
    devices = SimpleNamespace(peak_flops=None, is_chief=True)
    sums = {"loss": 1.0, "rows": 1.0, "units": 1.0, "rate": 0.1, "norm": 1.0}
    with as_command():
        reporter = reporting.StepReporter(LineFitting(steps=10), devices, None, start=2)
        clock[0] += 600
        for step in range(3, 8):
            clock[0] += 60
            reporter.add_step(step, sums)
            if step == 4:
                with reporter.paused(validates=True):
                    clock[0] += 600
        reporter.close()
    shown = dict(re.findall(r"(\d+)/10 \[[\d:]+<([\d:]+)", capfd.readouterr().err))
    assert shown == {"4": "06:00", "5": "05:00", "6": "04:00", "7": "03:00"}
