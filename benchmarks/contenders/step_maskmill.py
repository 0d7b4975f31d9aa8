"""The step that `pretrain --backend jax` runs, with its loss, clipping and AdamW."""

import itertools
import json
import sys
import time
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.contenders.made_up import MASK_RATE, masked_batch
from benchmarks.race import report, say
from trainer.backends import find_devices
from trainer.backends.options import HardwareOptions


def main(job: dict[str, Any]) -> None:
    started = time.perf_counter()
    devices: Any = find_devices(HardwareOptions("jax", "single", precision=job["precision"]))
    from trainer.models.families import parse_config
    from trainer.models.weights import fresh_matrices, named_weights
    from trainer.pretraining.masked_lm import MaskedLmLoss
    from trainer.pretraining.model import PretrainingModel
    from trainer.training.optimizer import Optimizer
    from trainer.training.options import TrainingOptions
    from trainer.training.step import training_step
    from trainer.training.trainable import Task

    config = parse_config(job["config"], "The benchmark")
    model = PretrainingModel(config, 0, devices.execution(config))
    weights = named_weights(model)
    for name, values in fresh_matrices(model, list(weights), 0).items():
        weights[name].assign(values)
    loss = MaskedLmLoss(model, MASK_RATE, penalty_weight=0.0, has_pairs=False)
    task: Any = SimpleNamespace(
        **vars(Task) | {"weights": weights, "steps": 1000, "loss": loss, "turns": loss.turns}
    )
    options = TrainingOptions(job["shape"][0], learning_rate=1e-4)
    step = training_step(task, Optimizer(task, options, False, devices.counter_dtype), devices, options)

    ids, selected = masked_batch(job["shape"], config.vocab_size)
    batch = {"masked": ids, "original": ids, "segments": 0 * ids, "selected": selected.astype(np.float32)}
    batches = devices.on_devices(itertools.repeat(batch))
    say(f"{devices.describe()}. Attention: {devices.attention}")
    while True:
        results = [step(batches, number, 0) for number in range(job["steps"])]
        assert np.isfinite(results[-1]["loss"])
        seconds = time.perf_counter() - started
        report(tokens=job["steps"] * ids.size / seconds, seconds=seconds)
        started = time.perf_counter()


main(json.loads(sys.argv[1]))
