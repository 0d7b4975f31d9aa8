"""JAX beside TensorFlow, and on several devices and hosts. Keras takes one backend for each process."""

import shutil
import signal

import pytest

from tests import toy
from tests.trainer.runs import checkpoints, difference, entries, in_one_process, last_scores, two_workers

pytestmark = pytest.mark.slow
JAX = "--backend", "jax"


@pytest.fixture(scope="module")
def flags(dataset, micro):
    settings = "--batch-size", 8, "--remask", "--learning-rate", 1e-3, "--steps", 30
    return "pretrain", "--data", dataset, "--model", micro, *settings, "--checkpoint-every", 10


def unfinished_copy(run, target):
    shutil.copytree(run, target)
    checkpoints(target)[-1].unlink()
    return target


def test_the_backends_agree_and_resume_each_other(train_command, flags, tmp_path):
    train_command(*flags, "--output", tmp_path / "tensorflow")
    crossed = unfinished_copy(tmp_path / "tensorflow", tmp_path / "to jax")
    message = in_one_process(*((*flags, *JAX, "--output", run) for run in (tmp_path / "jax", crossed))).err
    assert "after step 20" in message and "with jax" in message and "plain, as a CPU" in message
    assert (
        "after step 20"
        in train_command(*flags, "--output", unfinished_copy(tmp_path / "jax", tmp_path / "back")).err
    )
    for run in ("jax", "to jax", "back"):
        assert last_scores(tmp_path / run) == pytest.approx(last_scores(tmp_path / "tensorflow"), rel=1e-4)


def test_a_tagger_has_one_loss_on_both_backends_and_resumes(train_command, micro, tmp_path):
    rows = (f"w{n % 3}\tB-X\nw{n % 7 + 3}ab\tO\n" + f"w{n % 5 + 20}\tO\n" * (n % 4) for n in range(80))
    (tmp_path / "file").write_text("\n".join(rows))
    files = "--train", tmp_path / "file", "--dev", tmp_path / "file"
    flags = "ner-train", "--model", micro, *files, "--batch-size", 8, "--epochs", 3, "--checkpoint-every", 4
    train_command(*flags, "--output", tmp_path / "tensorflow")
    crossed = unfinished_copy(tmp_path / "tensorflow", tmp_path / "to jax")
    assert (
        "Resuming"
        in in_one_process(*((*flags, *JAX, "--output", run) for run in (tmp_path / "jax", crossed))).err
    )
    expected, *others = (
        [e["loss"] for e in entries(tmp_path / run, "train")] for run in ("tensorflow", "jax", "to jax")
    )
    assert others == [pytest.approx(expected, rel=1e-3)] * 2 and len(expected) > 10


def test_devices_and_hosts_give_the_weights_of_one_device_even_after_a_kill(flags, tmp_path):
    flags, run = (*flags, *JAX, "--dropout", 0, "--steps", 150, "--output"), tmp_path / "hosts"
    four = {"JAX_NUM_CPU_DEVICES": "4"}
    commands = (
        (*flags, tmp_path / "one", "--strategy", "single"),
        (*flags, tmp_path / "four", "--accumulate", 2, "--recompute"),
    )
    message = in_one_process(*commands, env=four).err
    assert "1 x CPU" in message and "4 x CPU" in message

    workers = []
    try:
        for number in (signal.SIGKILL, signal.SIGTERM):  # A stop sent to one host stops both.
            before, workers = checkpoints(run)[-1:], two_workers(*flags, run)
            toy.wait_for(lambda before=before: checkpoints(run)[-1:] > before, workers[0])
            for worker in workers[number == signal.SIGTERM :]:
                worker.send_signal(number)
            messages = [
                toy.finish(worker, 1 if number == signal.SIGTERM else -number).err for worker in workers
            ]
        assert all(
            f"saved after step {int(checkpoints(run)[-1].stem[5:])}." in message for message in messages
        )
        workers = two_workers(*flags, run)
        assert "Resuming" in toy.finish(workers[0]).err and "Saved" not in toy.finish(workers[1]).out
    finally:
        for worker in workers:
            worker.kill()
    for other in (tmp_path / "four", run):
        assert difference(tmp_path / "one", other) < 2e-4
        assert last_scores(other) == pytest.approx(last_scores(tmp_path / "one"), rel=1e-4)
