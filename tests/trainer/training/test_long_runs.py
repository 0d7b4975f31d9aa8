"""Several devices, several workers, kills and resumption, with real processes."""

import json
import shutil
import signal

import pytest

from tests import toy
from tests.trainer.runs import checkpoints, difference, last_scores, two_workers

pytestmark = pytest.mark.slow


@pytest.fixture
def flags(dataset, micro):
    return (
        "pretrain",
        "--data",
        dataset,
        "--model",
        micro,
        "--batch-size",
        8,
        "--remask",
        "--learning-rate",
        1e-3,
    )


def test_two_devices_and_accumulation_give_the_weights_of_one_device(train_command, flags, micro, tmp_path):
    flags = *flags, "--dropout", 0, "--steps", 6, "--output"
    train_command(*flags, tmp_path / "one")
    train_command(*flags, tmp_path / "accumulated", "--accumulate", 2, "--recompute")
    assert "2 x CPU" in toy.run("-c", toy.TWO_DEVICES, *flags, tmp_path / "devices").err
    for run in ("accumulated", "devices"):
        assert difference(tmp_path / "one", tmp_path / run) < 1e-5
        assert last_scores(tmp_path / run) == pytest.approx(last_scores(tmp_path / "one"), rel=1e-4)
    shutil.copytree(micro, tmp_path / "untrained/model")
    assert difference(tmp_path / "one", tmp_path / "untrained") > 1e-3


def test_two_workers_resume_after_a_kill_and_give_the_weights_of_one(train_command, flags, tmp_path):
    flags, run = (
        (*flags, "--dropout", 0, "--steps", 12, "--checkpoint-every", 3, "--output"),
        tmp_path / "two",
    )
    chief, other = two_workers(*flags, run)
    try:
        toy.wait_for(lambda: checkpoints(run), chief)
        other.kill()
        toy.finish(other, None)
        toy.finish(chief, None)
        assert chief.returncode and not (run / "model/README.md").exists()
        chief, other = two_workers(*flags, run)
        assert "Resuming" in toy.finish(chief).err and toy.finish(other).out == ""
    finally:
        chief.kill()
        other.kill()
    train_command(*flags, tmp_path / "one", "--checkpoint-every", 100)
    assert difference(tmp_path / "one", run) < 1e-5
    assert last_scores(run) == pytest.approx(last_scores(tmp_path / "one"), rel=1e-4)


def test_a_broken_run_ends_with_the_weights_of_an_unbroken_one(train_command, flags, dataset, tmp_path):
    flags, run = (*flags, "--steps", 60, "--checkpoint-every", 4, "--output"), tmp_path / "broken"
    assert toy.manifest(dataset)["splits"]["train"]["records"] < 60 * 8 / 3  # Several epochs.

    for number in (signal.SIGKILL, signal.SIGTERM):
        before, process = checkpoints(run)[-1:], toy.start("-m", "trainer", *flags, run)
        toy.wait_for(lambda before=before: checkpoints(run)[-1:] > before, process)
        process.send_signal(number)
        message = toy.finish(process, 1 if number == signal.SIGTERM else -number).err
    assert f"saved after step {int(checkpoints(run)[-1].stem[5:])}." in message

    newest = checkpoints(run)[-1]
    newest.write_bytes(newest.read_bytes()[:-4] + b"oops")
    message = train_command(*flags, run).err
    assert f"{newest.name} is damaged" in message and "Resuming" in message
    train_command(*flags, tmp_path / "unbroken", "--checkpoint-every", 100)
    assert difference(tmp_path / "unbroken", run) == 0
    steps = [json.loads(line)["step"] for line in (run / "metrics.jsonl").read_text().splitlines()]
    assert steps == [*range(61), 60]
