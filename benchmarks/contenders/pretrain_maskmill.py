"""The real `pretrain` command, which takes its turns between validations."""

import sys
import time
from typing import Any
from unittest.mock import patch

import psutil

from benchmarks.race import report
from maskmill.dataset.manifest import read_manifest
from trainer.backends import load_keras
from trainer.cli import main
from trainer.process import keep_freed_memory, start_quickly

dataset, size, steps, folder, backend = sys.argv[1:]
keep_freed_memory()  # As the command does. Keras has to be loaded here, before it is patched.
start_quickly()
load_keras(backend)
tokens = int(steps) * 32 * read_manifest(dataset).settings.sequence_length
started = time.perf_counter()
first_step = 0.0


def note_step(*_: Any) -> None:
    global first_step
    first_step = first_step or time.time() - psutil.Process().create_time()


def end_turn(*_: Any) -> dict[str, float]:
    global started
    report(tokens=tokens / (time.perf_counter() - started), first_step=first_step)
    started = time.perf_counter()
    return {}


flags = ["--data", dataset, "--model", size, "--output", f"{folder}/run", "--precision", "float32"]
with (
    patch("trainer.pretraining.pretraining_task.Pretraining.validate", end_turn),
    patch("trainer.training.reporting.StepReporter.add_step", note_step),
):
    main(["pretrain", *flags, "--steps", "1000", "--validate-every", steps, "--backend", backend])
