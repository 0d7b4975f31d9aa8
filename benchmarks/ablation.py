"""An ablation of modern-tiny's training defaults: python -m benchmarks.ablation DATASET

Every variant trains for the same time, compiling aside, with its schedule fitted to the clock. The time is
the process's own CPU time. A machine's speed may still drift, so compare the steps too.
"""

import argparse
import time
from typing import Any
from unittest.mock import patch

from maskmill.base.options import from_keywords
from trainer.backends import find_devices
from trainer.models.sizes import SIZES
from trainer.pretraining.api import PRETRAIN_OPTIONS
from trainer.process import keep_freed_memory

_SCHEDULE_STEPS = 100_000  # The schedule's length. A step takes its place in it from the clock.
VARIANTS: dict[str, dict[str, Any]] = {
    "the defaults": {},
    "adamw": {"optimizer": "adamw", "learning_rate": 3e-3},
    "linear schedule": {"schedule": "linear"},
    "full softmax": {"softmax": "full"},
    "15% masks": {"mask_rate": 0.15},
    "attention window 3": {"config": {"local_attention": 6}},
    "all global": {"config": {"layer_types": ["full_attention"] * 2}},
    "initial deviation 0.02": {"config": {"initializer_range": 0.02}},
    "no frequency bias": {"zero_bias": True},
    "half the learning rate": {"rate_factor": 0.5},
    "twice the learning rate": {"rate_factor": 2.0},
    "batch 16": {"batch_size": 16},
}


def try_variant(dataset: str, size: str, seconds: float, variant: dict[str, Any]) -> tuple[int, float]:
    """Train a variant for this many CPU seconds. Returns its number of steps and its pooled perplexity."""
    flags: dict[str, Any] = {"steps": _SCHEDULE_STEPS} | variant
    config = flags.pop("config", {})
    zero_bias = flags.pop("zero_bias", False)
    factor = flags.pop("rate_factor", 1)
    options, training, hardware = from_keywords(flags, *PRETRAIN_OPTIONS)
    devices = find_devices(hardware)
    from trainer.pretraining.jobs import PretrainingJob
    from trainer.training.feeding import feeding
    from trainer.training.optimizer import Optimizer
    from trainer.training.step import training_step

    with patch.dict(SIZES, {size: SIZES[size] | config}):
        job = PretrainingJob([dataset], size, None, options, training, devices)
    task = job.task
    training = job.training
    task.rate_factors = dict.fromkeys(task.weights, factor)
    if zero_bias:
        task.weights["decoder.bias"].assign(0 * task.weights["decoder.bias"])
    step = training_step(task, Optimizer(task, training, False, devices.counter_dtype), devices, training)
    with feeding(task, 0, devices, training.batch_size) as batches:
        float(step(batches, 0, 0)["loss"])
        started = time.process_time()
        steps = 1
        while (share := (time.process_time() - started) / seconds) < 1:
            float(step(batches, int(share * _SCHEDULE_STEPS), 0)["loss"])
            steps += 1
    step.settle()
    return steps, task.validate(True)["pooled_perplexity"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--model", default="modern-tiny")
    parser.add_argument("--seconds", type=float, default=40, help="of CPU time, for each variant")
    parser.add_argument("--variants", nargs="+", default=list(VARIANTS), choices=VARIANTS)
    args = parser.parse_args()
    keep_freed_memory()
    for name in args.variants:
        steps, perplexity = try_variant(args.dataset, args.model, args.seconds, VARIANTS[name])
        print(f"{name:<24}{steps:6,} steps{perplexity:10,.0f}", flush=True)


if __name__ == "__main__":
    main()
