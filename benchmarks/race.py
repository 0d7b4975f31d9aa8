"""Timing contenders in turns, so that a machine whose speed drifts treats them all alike.

A contender is a process, in any virtual environment, that works only when told to and reports its rates.
"""

import json
import os
import statistics
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Every contender gets the allocator settings that maskmill gives itself.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**62), "MALLOC_ARENA_MAX": "1"}
_RATES_PREFIX = "RATES "
_REMARK_PREFIX = "REMARK "

Rates = dict[str, float]


def report(**rates: float) -> None:
    """In a contender: end this turn, and wait for the next. The first turn is the warm-up."""
    print(_RATES_PREFIX + json.dumps(rates), flush=True)
    if not sys.stdin.readline():
        os._exit(0)


def say(remark: str) -> None:
    """In a contender: have the benchmark print a remark."""
    print(_REMARK_PREFIX + remark, flush=True)


def contender(python: str | Path, module: str, *args: object) -> list[str]:
    """Return the command that runs a module of `benchmarks.contenders` with this Python."""
    return [os.path.abspath(python), "-m", f"benchmarks.contenders.{module}", *map(str, args)]


def race(commands: Mapping[str, Sequence[str]], turns: int) -> tuple[dict[str, Rates], dict[str, Rates]]:
    """Run the contenders in turns. Returns each one's rates in its warm-up, and its median rates after it."""
    processes = {}
    warm_up = {}
    reports: dict[str, list[Rates]] = {name: [] for name in commands}
    try:
        for name, command in commands.items():
            processes[name] = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
                cwd=ROOT,
                env=ALLOCATOR | os.environ,
            )
            warm_up[name] = _read_report(name, processes[name])
        for _ in range(turns):
            for name, process in processes.items():
                print(file=process.stdin, flush=True)  # An empty line starts its turn.
                reports[name].append(_read_report(name, process))
    finally:
        for process in processes.values():
            process.kill()
    return warm_up, {name: _medians(rates) for name, rates in reports.items()}


def _read_report(name: str, process: subprocess.Popen[str]) -> Rates:
    """Wait for the end of a contender's turn, print its remarks, and return its rates."""
    for line in process.stdout or []:
        if line.startswith(_REMARK_PREFIX):
            print(f"{name}: {line.removeprefix(_REMARK_PREFIX)}", end="")
        if line.startswith(_RATES_PREFIX):
            return json.loads(line.removeprefix(_RATES_PREFIX))
    raise SystemExit(f"{name} failed. Run it alone to see why: {process.args!r}")


def _medians(reports: list[Rates]) -> Rates:
    return {key: statistics.median(rates[key] for rates in reports) for key in reports[0]}
