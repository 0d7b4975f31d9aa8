"""From flags to a model that fits its data, and on to training, scoring or compiling it."""

from dataclasses import replace
from typing import Any

from pipeline.base.errors import InputError
from pipeline.base.terminal import log
from trainer.backends.contract import Devices
from trainer.models.folder import StoredModel, new_or_stored_model, read_model
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.options import EvaluateOptions, PretrainOptions
from trainer.pretraining.pretraining_task import Pretraining
from trainer.pretraining.scoring import Scorer
from trainer.pretraining.shard_reader import ShardReader
from trainer.training.loop import train
from trainer.training.optimizer import Optimizer
from trainer.training.options import TrainingOptions
from trainer.training.run import Run, parts_of_batch
from trainer.training.run_folders import RunFolders
from trainer.training.step import training_step
from trainer.types import Scores


def default_learning_rate(stored: StoredModel) -> float:
    """Wider models want smaller steps, and so do weights that are worth keeping."""
    rate = 2e-3 * (128 / max(128, stored.config.hidden_size)) ** 1.5
    return float(f"{rate / 4 if stored.tensors else rate:.2g}")


def _check_fit(stored: StoredModel, reader: ShardReader) -> None:
    dataset, model, limit = (
        f"The dataset {reader.folder}",
        f"the model {stored.source}",
        stored.config.max_length,
    )
    ours, theirs, length = reader.tokenizer.pieces, stored.tokenizer.pieces, reader.settings.sequence_length
    if ours != theirs:
        raise InputError(
            f"{dataset} ({len(ours):,} tokens) and {model} ({len(theirs):,} tokens) have different "
            f"vocabularies. Build the dataset again with --tokenizer {stored.source}."
        )
    if length > limit:
        raise InputError(
            f"{dataset} has rows of {length} tokens, but {model} has {limit} positions. "
            f"Build it again with --sequence-length {limit}."
        )


class PretrainingJob:
    def __init__(
        self, data: str, model: str, options: PretrainOptions, training: TrainingOptions, devices: Devices
    ) -> None:
        parts_of_batch(training.batch_size, devices)
        self._reader = reader = ShardReader(data)
        reader.check_files("train")
        if reader.manifest.records("validation"):
            reader.check_files("validation")
        else:
            log.warning(f"{data} has no validation rows, so there will be no perplexity on held-out text.")
        stored = new_or_stored_model(model, reader.tokenizer, reader.settings.sequence_length)
        _check_fit(stored, reader)
        training = replace(training, learning_rate=training.learning_rate or default_learning_rate(stored))
        execution = devices.execution(stored.config.with_dropout(training.dropout))
        with devices.scope():
            loaded = PretrainingModel.load(stored, execution, training.dropout, training.seed)
        self._task = Pretraining(loaded, reader, options, training, devices)
        self._training, self._devices, self._sources = training, devices, {"data": data, **stored.sources()}
        self._settings = {
            "data": reader.fingerprint(),
            **stored.fingerprints(),
            "steps": self._task.steps,
            "penalty_weight": options.penalty_weight,
            "remask": options.remask,
        }

    def train(self, folders: RunFolders) -> Scores:
        with self._reader.naming_damage():
            scores = train(
                self._task, Run(folders, self._devices, self._training, self._sources), self._settings
            )
        return scores | {"datasets": {self._reader.folder: scores}}

    def compile(self) -> dict[str, Any]:
        """For an absent TPU."""
        task, training = self._task, self._training
        tpu: Any = self._devices
        optimizer = Optimizer(task, training, tpu.precision == "float16", tpu.counter_dtype)
        batch = next(task.batches(0, 0, training.batch_size).as_numpy_iterator())
        return tpu.memory_of(training_step(task, optimizer, tpu, training), batch, 2) | {
            "flops_per_step": round(task.flops_per_unit * batch["masked"].size),
            "fused_attention": not tpu.attention.startswith("plain"),
            "devices": tpu.describe(),
            "attention": tpu.attention,
        }


def score_model(data: str, model: str, options: EvaluateOptions, devices: Devices) -> Scores:
    reader = ShardReader(data)
    reader.check_files(options.split)
    stored = read_model(model, reader.tokenizer)
    _check_fit(stored, reader)
    with devices.naming_failures():
        return Scorer(
            PretrainingModel.load(stored), reader, options.split, devices, options.batch_size
        ).score()
