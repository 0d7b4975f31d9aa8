"""The real `maskmill-data` command. Its work is the planning, and all that follows the import of Beam."""

import sys
import time
from typing import Any
from unittest.mock import patch

from pipeline.cli import main
from pipeline.jobs import build as job
from pipeline.runners import machine

timestamps: list[float] = []


def timed(function: Any) -> Any:
    def call(*args: Any) -> Any:
        timestamps.append(time.perf_counter())
        result = function(*args)
        timestamps.append(time.perf_counter())
        return result

    return call


with (
    patch.object(job, "plan_corpus", timed(job.plan_corpus)),
    patch.object(machine, "require", timed(machine.require)),
):
    status = main()
print(timestamps[1] - timestamps[0] + time.perf_counter() - timestamps[-1])
sys.exit(status)
