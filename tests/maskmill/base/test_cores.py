"""Workers and threads follow a CPU quota, on a made-up host of 64 cores."""

import os

import pytest

from maskmill.base import cores, storage
from pipeline.runners.choice import choose_site

V1 = "3:cpuset:/\n2:cpu,cpuacct:/docker/a1\n0::/"
PERIOD = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.fixture
def host(tmp_path, monkeypatch):
    def with_cgroups(own, files):
        for name, content in (files | {"own": own}).items():
            storage.write_bytes(str(tmp_path / name), content.encode())

    monkeypatch.setattr(cores, "_CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    monkeypatch.setattr(os, "environ", {})
    return with_cgroups


@pytest.mark.parametrize(
    ("own", "files", "expected"),
    [
        ("0::/", {"cpu.max": "200000 100000\n"}, 2),
        ("0::/", {"cpu.max": "50000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, 64),
        ("0::/", {"cpu.max": "9000000 100000\n"}, 64),
        ("0::/pod/app", {"pod/cpu.max": "250000 100000\n", "pod/app/cpu.max": "max 100000\n"}, 3),
        (V1, {"cpu/cpu.cfs_quota_us": "200000\n", **PERIOD}, 2),
        (V1, {"cpu/cpu.cfs_quota_us": "-1\n", **PERIOD}, 64),
        ("", {}, 64),
    ],
)
def test_workers_follow_the_quota(host, own, files, expected):
    host(own, files)
    assert choose_site(None, {}, [], []).workers == expected


def test_threads_follow_the_quota_unless_the_user_has_chosen(host):
    cores.limit_threads_to_quota()
    assert "OMP_NUM_THREADS" not in os.environ
    host("0::/", {"cpu.max": "200000 100000\n"})
    os.environ["OMP_NUM_THREADS"] = "5"
    cores.limit_threads_to_quota()
    assert os.environ["OMP_NUM_THREADS"] == "5"
    assert os.environ["TF_NUM_INTRAOP_THREADS"] == "2"
