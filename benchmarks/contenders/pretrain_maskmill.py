"""The real `pretrain` command, which takes its turns between validations."""

import sys
import time
from typing import Any
from unittest.mock import patch

from benchmarks.race import report
from pipeline.dataset.manifest import read_manifest
from trainer.backends import load_keras
from trainer.cli import main

dataset, size, steps, folder, backend = sys.argv[1:]
load_keras(backend)
tokens = int(steps) * 32 * read_manifest(dataset).settings.sequence_length
started = time.perf_counter()


def end_turn(*_: Any) -> dict[str, float]:
    global started
    report(tokens=tokens / (time.perf_counter() - started))
    started = time.perf_counter()
    return {}


flags = ["--data", dataset, "--model", size, "--output", f"{folder}/run", "--precision", "float32"]
with patch("trainer.pretraining.pretraining_task.Pretraining.validate", end_turn):
    main(["pretrain", *flags, "--steps", "1000", "--validate-every", steps, "--backend", backend])
