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
_MARK, _REMARK = "RATES ", "REMARK "
# Every contender gets the allocator settings that maskmill gives itself.
ALLOCATOR = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(2**62), "MALLOC_ARENA_MAX": "1"}

Rates = dict[str, float]


def report(**rates: float) -> None:
    """In a contender: end this turn, and wait for the next. The first turn is the warm-up."""
    print(_MARK + json.dumps(rates), flush=True)
    if not sys.stdin.readline():
        os._exit(0)


def say(remark: str) -> None:
    """In a contender: have the benchmark print this."""
    print(_REMARK + remark, flush=True)


def contender(python: str | Path, module: str, *args: object) -> list[str]:
    return [os.path.abspath(python), "-m", f"benchmarks.contenders.{module}", *map(str, args)]


def _hear(name: str, process: subprocess.Popen[str]) -> Rates:
    for line in process.stdout or []:
        if line.startswith(_REMARK):
            print(f"{name}: {line.removeprefix(_REMARK)}", end="")
        if line.startswith(_MARK):
            return json.loads(line.removeprefix(_MARK))
    raise SystemExit(f"{name} failed. Run it alone to see why: {process.args!r}")


def race(commands: Mapping[str, Sequence[str]], turns: int) -> tuple[dict[str, Rates], dict[str, Rates]]:
    """Each contender's rates in its warm-up, and its median rates in the turns after."""
    processes, warm_up = {}, {}
    heard: dict[str, list[Rates]] = {name: [] for name in commands}
    try:
        for name, command in commands.items():
            pipe, quiet = subprocess.PIPE, subprocess.DEVNULL
            processes[name] = subprocess.Popen(
                command,
                stdin=pipe,
                stdout=pipe,
                stderr=quiet,
                text=True,
                cwd=ROOT,
                env=ALLOCATOR | os.environ,
            )
            warm_up[name] = _hear(name, processes[name])
        for _ in range(turns):
            for name, process in processes.items():
                print(file=process.stdin, flush=True)
                heard[name].append(_hear(name, process))
    finally:
        for process in processes.values():
            process.kill()
    return warm_up, {
        n: {key: statistics.median(r[key] for r in rates) for key in rates[0]} for n, rates in heard.items()
    }
