"""Timing a whole process tree, and sampling its memory."""

import os
import statistics
import subprocess
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.race import ROOT


class Measure(NamedTuple):
    """The time and memory that a command took."""

    whole: float  # Seconds by the wall clock, from its start to its end.
    cpu: float  # Seconds, of all its processes together.
    peak: float  # Bytes resident in all its processes together.
    working: float  # Seconds, start-up aside, if the process prints them last.


def measure(command: list[str], folder: Path = ROOT) -> Measure:
    """Run a command in a folder, and measure it."""
    started = time.perf_counter()
    peak = 0
    before = os.times()
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, cwd=folder
    )
    root = psutil.Process(process.pid)
    while process.poll() is None:
        with suppress(psutil.Error):
            tree = [root, *root.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in tree))
        with suppress(subprocess.TimeoutExpired):
            process.wait(0.1)
    whole = time.perf_counter() - started
    after = os.times()
    if process.returncode:
        raise SystemExit(f"A contender failed. Run it alone to see why: {command}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    working = whole
    with suppress(ValueError, IndexError):
        working = float(process.communicate()[0].split()[-1])
    return Measure(whole, cpu, peak, working)


def median(measures: Iterable[Measure]) -> Measure:
    return Measure(*map(statistics.median, zip(*measures, strict=True)))
