"""From flags to a model that fits its data, and on to training, scoring or compiling it."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from trainer.backends.contract import Devices
from trainer.models.folder import StoredModel, new_or_stored_model, read_model
from trainer.pretraining.growth import extends, grown
from trainer.pretraining.mixture import Mixture
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.options import EvaluateOptions, PretrainOptions
from trainer.pretraining.pretraining_task import Pretraining
from trainer.pretraining.recipes import recipe_for
from trainer.pretraining.scoring import Scorer
from trainer.pretraining.shard_reader import ShardReader
from trainer.pretraining.validation import Validation
from trainer.training.loop import train
from trainer.training.optimizer import Optimizer
from trainer.training.options import TrainingOptions
from trainer.training.run import Run, count_micro_batches
from trainer.training.run_folders import RunFolders
from trainer.training.step import training_step
from trainer.types import Scores

_DECIDING = ("penalty_weight", "remask", "mask_rate", "optimizer", "schedule", "softmax")


def _open_datasets(
    data: Sequence[str], validate_on: Sequence[str], windows: list[list[str]]
) -> list[ShardReader]:
    """`windows` are those that a resumed run began with, for each of `data`."""
    if not data:
        raise InputError("Give --data, a dataset from `maskmill-data build`.")
    readers = [
        ShardReader(path, names) for path, names in zip(data, chain(windows, repeat(None)), strict=False)
    ]
    readers += map(ShardReader, validate_on)
    for number, reader in enumerate(readers):
        if number < len(data):
            reader.check_files("train")
        if number >= len(data) or reader.manifest.records("validation"):
            reader.check_files("validation")
        else:
            log.warning(f"{reader.folder} has no validation rows, so there will be no held-out perplexity.")
        ours, theirs = reader.tokenizer, readers[0].tokenizer
        if ours.pieces != theirs.pieces or ours.parsed.get("normalizer") != theirs.parsed.get("normalizer"):
            raise InputError(
                f"{data[0]} and {reader.folder} have different tokenizers. Build both with one --tokenizer."
            )
    return readers


def _check_fit(stored: StoredModel, reader: ShardReader) -> None:
    dataset, model = f"The dataset {reader.folder}", f"the model {stored.source}"
    ours, theirs = reader.tokenizer.pieces, stored.tokenizer.pieces
    if ours != theirs:
        raise InputError(
            f"{dataset} ({len(ours):,} tokens) and {model} ({len(theirs):,} tokens) have different "
            f"vocabularies. Build the dataset again with --tokenizer {stored.source}."
        )
    if (length := reader.settings.sequence_length) > (limit := stored.config.max_length):
        raise InputError(
            f"{dataset} has rows of {length} tokens, but {model} has {limit} positions. "
            f"Build it again with --sequence-length {limit}."
        )


def _with_defaults(options: Any, defaults: dict[str, Any]) -> Any:
    return replace(options, **{k: v for k, v in defaults.items() if getattr(options, k, False) is None})


class PretrainingJob:
    def __init__(
        self,
        data: Sequence[str],
        source: str,
        folders: RunFolders | None,
        options: PretrainOptions,
        training: TrainingOptions,
        devices: Devices,
    ) -> None:
        count_micro_batches(training.batch_size, devices)
        record = folders.stored_record() if folders else None
        self._readers = _open_datasets(data, options.validate_on, record.windows if record else [])
        mixture = Mixture(self._readers[: len(data)], options.weights)
        longest = max(reader.settings.sequence_length for reader in self._readers)
        stored = new_or_stored_model(source, mixture.tokenizer, longest)
        fingerprints = stored.fingerprints()
        if extends(mixture.tokenizer, stored.tokenizer):
            stored = grown(stored, mixture.tokenizer)
        for reader in self._readers:
            _check_fit(stored, reader)

        # A run that is resumed keeps its own settings, whatever the defaults have become.
        recipe = recipe_for(stored)
        recipe = {name: record.settings.get(name, v) for name, v in recipe.items()} if record else recipe
        if options.penalty_weight:
            recipe["softmax"] = "full"
        elif options.softmax == "sampled":
            recipe["penalty_weight"] = 0.0
        options, training = _with_defaults(options, recipe), _with_defaults(training, recipe)

        execution = devices.execution(stored.config.with_dropout(training.dropout))
        with devices.scope():
            model = PretrainingModel.load(stored, execution, training.dropout, training.seed)
            if not stored.tensors and stored.config.model_type == "modernbert":
                model.output.bias.assign(np.log(mixture.token_shares))  # Its first guess is by frequency.
        rows_at_once = training.batch_size // devices.options.accumulate
        self._validation = Validation(model, self._readers, devices, rows_at_once)
        self.task = Pretraining(model, mixture, self._validation, options, training)
        self.task.scores_at_start = bool(stored.tensors) or len(self._readers) > 1

        self._data, self._folders, self.training, self._devices = list(data), folders, training, devices
        self._sources = {"data": data[0] if len(data) == 1 else list(data), **stored.sources()}
        self._settings = {
            "data": "; ".join(reader.fingerprint() for reader in mixture.readers),
            "weights": list(options.weights) if len(data) > 1 and options.weights else None,
            **fingerprints,
            "steps": self.task.steps,
            **{name: getattr(options, name) for name in _DECIDING},
        }

    def train(self) -> Scores:
        assert self._folders and self.training.learning_rate
        with ExitStack() as stack:
            for reader in self._readers:
                stack.enter_context(reader.naming_damage())
            windows = [reader.windows for reader in self._readers[: len(self._data)]]
            run = Run(self._folders, self._devices, self.training, self._sources, windows)
            scores: Scores = {"datasets": {}} | train(self.task, run, self._settings)
        self._validation.warn_of_harm(
            scores.get("start", {}), scores, self._data, self.training.learning_rate
        )
        return scores

    def compile(self) -> dict[str, Any]:
        """For an absent TPU."""
        task, training = self.task, self.training
        tpu: Any = self._devices
        optimizer = Optimizer(task, training, tpu.precision == "float16", tpu.counter_dtype)
        batch = next(task.batches(0, 0, training.batch_size).as_numpy_iterator())
        return tpu.memory_of(training_step(task, optimizer, tpu, training), batch, 2) | {
            "flops_per_step": round(task.flops_per_unit * batch["masked"].size),
            "fused_attention": not tpu.attention.startswith("plain"),
            "devices": tpu.describe(),
            "attention": tpu.attention,
        }


def score_model(data: str, source: str, options: EvaluateOptions, devices: Devices) -> Scores:
    reader = ShardReader(data)
    reader.check_files(options.split)
    stored = read_model(source, reader.tokenizer)
    _check_fit(stored, reader)
    with devices.naming_failures():
        return Scorer(
            PretrainingModel.load(stored), reader, options.split, devices, options.batch_size
        ).score()
