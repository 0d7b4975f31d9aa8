"""The real `maskmill-data` command. Its work is all but the imports, of which Beam's is the longest."""

import sys
import time
from typing import Any
from unittest.mock import patch

from maskmill.base.imports import require
from pipeline.cli import main
from pipeline.runners import machine

import_seconds: list[float] = []


def timed_require(module: str) -> Any:
    started = time.perf_counter()
    imported = require(module)
    import_seconds.append(time.perf_counter() - started)
    return imported


started = time.perf_counter()
with patch.object(machine, "require", timed_require):
    status = main()
print(time.perf_counter() - started - sum(import_seconds))
sys.exit(status)
