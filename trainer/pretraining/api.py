"""`pretrain` and `evaluate` as functions. Keras is loaded only once the backend is known."""

import os
from typing import Any

from maskmill.base.imports import explain_missing_extra
from maskmill.base.options import Path, Paths, as_paths, from_keywords
from trainer.backends import absent_tpu, find_devices
from trainer.backends.options import HardwareOptions
from trainer.pretraining.options import EvaluateOptions, PretrainOptions
from trainer.training.options import TrainingOptions

PRETRAIN_OPTIONS = PretrainOptions, TrainingOptions, HardwareOptions


@explain_missing_extra()
def pretrain(data: Paths, model: Path, output: Path | None = None, **flags: Any) -> dict[str, Any]:
    """Pre-train a model, or resume the run in `output`. Returns its scores, `epochs` and `findings`.

    Keyword arguments are the flags of `maskmill-train pretrain`, with underscores.

        scores = pretrain("data", "google/bert_uncased_L-2_H-128_A-2", "run", steps=300)
        print(scores["pooled_perplexity"])
    """
    options, training, hardware = from_keywords(flags, *PRETRAIN_OPTIONS)
    devices = absent_tpu(options.compile_for, hardware) if options.compile_for else find_devices(hardware)
    from trainer.pretraining.jobs import PretrainingJob
    from trainer.training.run_folders import RunFolders

    folders = None if options.compile_for else RunFolders.find(os.fspath(output or ""))
    job = PretrainingJob(as_paths(data), os.fspath(model), folders, options, training, devices)
    return job.compile() if options.compile_for else job.train()


@explain_missing_extra()
def evaluate(data: Path, model: Path, **flags: Any) -> dict[str, Any]:
    """Return a model's perplexity and accuracy on a dataset.

    Keyword arguments are the flags of `maskmill-train evaluate`, with underscores.

        print(evaluate("data", "run/model", split="validation")["pooled_perplexity"])
    """
    (options,) = from_keywords(flags, EvaluateOptions)
    devices = find_devices(HardwareOptions(strategy="single", precision="float32"))
    from trainer.pretraining.jobs import score_model

    return score_model(os.fspath(data), os.fspath(model), options, devices)
