"""The real `maskmill-data` command. Its work is the planning, and all that follows the import of Beam."""

import sys
import time
from typing import Any
from unittest.mock import patch

from pipeline import api
from pipeline.cli import main
from pipeline.runners import machine

marks: list[float] = []


def marked(function: Any) -> Any:
    def call(*args: Any) -> Any:
        marks.append(time.perf_counter())
        result = function(*args)
        marks.append(time.perf_counter())
        return result

    return call


with (
    patch.object(api, "plan_corpus", marked(api.plan_corpus)),
    patch.object(machine, "require", marked(machine.require)),
):
    status = main()
print(marks[1] - marks[0] + time.perf_counter() - marks[-1])
sys.exit(status)
