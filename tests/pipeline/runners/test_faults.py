"""Faults, with real processes: there is a whole dataset or none, and a rerun leaves nothing behind."""

import os
import signal

import psutil
import pytest

from tests import toy

pytestmark = pytest.mark.slow


PASSES = 250  # Makes each stage last long enough to be caught in.

# Past the limit the kernel fails writes, as on a full disk. The child sets it, because `preexec_fn` can
# deadlock in a process that has threads.
WITH_A_FULL_DISK = """
import resource, runpy
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
runpy.run_module("pipeline", run_name="__main__")
"""


@pytest.fixture(scope="module")
def clean(corpus, vocab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean") / "out"
    return toy.checksums(toy.build_directly(corpus, folder, vocab, passes=PASSES, shards=8))


@pytest.fixture
def flags(corpus, vocab, tmp_path):
    settings = "--sequence-length", 32, "--passes", PASSES, "--shards", 8, "--workers", 2
    return "build", "--input", corpus, "--output", tmp_path / "out", "--tokenizer", vocab, *settings


def caught_while(stage, flags, out):
    process = toy.start("-m", "pipeline", *flags, start_new_session=True)
    pattern = {"reading": ".maskmill-parts/shuffle/*/*", "writing": ".maskmill/*/train-*"}[stage]
    toy.wait_for(lambda: any(out.glob(pattern)), process)
    return process, psutil.Process(process.pid).children(recursive=True)


def assert_gone(children):
    _, alive = psutil.wait_procs(children, timeout=5)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []


def assert_a_rerun_is_clean(data_command, flags, out, clean):
    assert not (out / "manifest.json").exists()
    data_command(*flags)
    assert toy.checksums(out) == clean
    assert {path.name for path in out.iterdir()} == {"manifest.json", "tokenizer.json", *clean}


@pytest.mark.parametrize(
    ("stage", "number"),
    [
        ("reading", signal.SIGKILL),
        ("writing", signal.SIGKILL),
        ("reading", signal.SIGINT),
        ("writing", signal.SIGTERM),
    ],
)
def test_a_signal(data_command, flags, clean, tmp_path, stage, number):
    process, children = caught_while(stage, flags, tmp_path / "out")
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)  # Ctrl-C reaches the group.
    assert "Traceback" not in toy.finish(process, -number if number == signal.SIGKILL else 1).err
    assert_gone(children)
    assert_a_rerun_is_clean(data_command, flags, tmp_path / "out", clean)


@pytest.mark.parametrize("stage", ["reading", "writing"])
def test_a_dead_worker(data_command, flags, clean, tmp_path, stage):
    process, children = caught_while(stage, flags, tmp_path / "out")
    children[0].kill()
    message = toy.finish(process, 1).err
    assert "worker process died" in message and "Traceback" not in message
    assert_gone(children)
    assert_a_rerun_is_clean(data_command, flags, tmp_path / "out", clean)


def test_a_full_disk(data_command, flags, clean, tmp_path):
    message = toy.run("-c", WITH_A_FULL_DISK, *flags, status=1).err
    assert "Free some disk space" in message and "Traceback" not in message
    assert_a_rerun_is_clean(data_command, flags, tmp_path / "out", clean)


def test_a_running_build_listens_on_no_port_and_keeps_others_out(data_command, flags, clean, tmp_path):
    process, children = caught_while("reading", flags, tmp_path / "out")
    process.send_signal(signal.SIGSTOP)
    try:
        assert [c for each in (psutil.Process(process.pid), *children) for c in each.net_connections()] == []
        assert "Another maskmill command" in data_command(*flags, "--seed", 1, "--overwrite", status=2).err
    finally:
        process.send_signal(signal.SIGCONT)
    toy.finish(process)
    assert toy.checksums(tmp_path / "out") == clean
