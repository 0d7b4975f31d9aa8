"""Setting up a model and its datasets from the flags, and then training, scoring or compiling it."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from trainer.backends.contract import Devices
from trainer.models.folder import StoredModel, new_or_stored_model, read_model
from trainer.pretraining.growth import extends, grown
from trainer.pretraining.mixture import Mixture
from trainer.pretraining.model import PretrainingModel, has_masked_lm_head
from trainer.pretraining.options import EvaluateOptions, PretrainOptions
from trainer.pretraining.pretraining_task import Pretraining
from trainer.pretraining.recipes import recipe_for
from trainer.pretraining.scoring import Scorer
from trainer.pretraining.shard_reader import ShardReader
from trainer.pretraining.validation import COMPARABLE, Validation
from trainer.training.loop import train
from trainer.training.model_card import Command, public_name
from trainer.training.optimizer import Optimizer
from trainer.training.options import TrainingOptions
from trainer.training.run import Run, count_micro_batches
from trainer.training.run_folders import RunFolders, RunRecord
from trainer.training.settings import resolve_settings
from trainer.training.step import training_step
from trainer.types import Scores

# These options change the trained weights, so a run records them and can't be resumed with other values.
_RECORDED_OPTIONS = ("penalty_weight", "remask", "mask_rate", "optimizer", "schedule", "softmax")


def _open_training_data(paths: Sequence[str], record: RunRecord | None) -> list[ShardReader]:
    """Open the datasets of --data. A resumed run reads the time windows and builds that it began with."""
    if not paths:
        raise InputError("Give --data, a dataset from `maskmill-data build`.")
    stored_windows = record.windows if record else []
    begun_with = str(record.settings.get("data")) if record else ""
    readers = []
    for index, path in enumerate(paths):
        reader = ShardReader(path, stored_windows[index] if index < len(stored_windows) else None, begun_with)
        reader.check_files("train")
        if reader.manifest.records("validation"):
            reader.check_files("validation")
        else:
            log.warning(f"{reader.folder} has no validation rows, so there will be no held-out perplexity.")
        readers.append(reader)
    return readers


def _open_split(path: str, split: str) -> ShardReader:
    reader = ShardReader(path)
    reader.check_files(split)
    return reader


def _check_same_tokenizer(readers: Sequence[ShardReader]) -> None:
    first = readers[0]
    normalizer = first.tokenizer.parsed.get("normalizer")
    for reader in readers[1:]:
        same_tokens = reader.tokenizer.pieces == first.tokenizer.pieces
        same_normalizer = reader.tokenizer.parsed.get("normalizer") == normalizer
        if not (same_tokens and same_normalizer):
            raise InputError(
                f"{first.folder} and {reader.folder} have different tokenizers. "
                "Build both with one --tokenizer."
            )


def _check_fit(stored: StoredModel, reader: ShardReader) -> None:
    """Raise `InputError` unless the dataset has the model's vocabulary, and rows that fit its positions."""
    dataset_tokens = reader.tokenizer.pieces
    model_tokens = stored.tokenizer.pieces
    if dataset_tokens != model_tokens:
        raise InputError(
            f"The dataset {reader.folder} ({len(dataset_tokens):,} tokens) and the model {stored.source} "
            f"({len(model_tokens):,} tokens) have different vocabularies. "
            f"Build the dataset again with --tokenizer {stored.source}."
        )
    length = reader.settings.sequence_length
    limit = stored.config.max_length
    if length > limit:
        raise InputError(
            f"The dataset {reader.folder} has rows of {length} tokens, but the model {stored.source} has "
            f"{limit} positions. Build it again with --sequence-length {limit}."
        )


def _resolve_options(
    options: PretrainOptions,
    training: TrainingOptions,
    stored_settings: Mapping[str, Any] | None,
    recipe: Mapping[str, Any],
) -> tuple[PretrainOptions, TrainingOptions]:
    """Fill in the recipe's settings that were not given: from the resumed run, else from the recipe."""
    flags = asdict(options) | asdict(training)
    given = {name: flags[name] for name in recipe}
    # The entropy penalty needs every logit, so asking for it or for a sampled softmax rules out the other.
    if options.penalty_weight:
        given["softmax"] = "full"
    elif options.softmax == "sampled":
        given["penalty_weight"] = 0.0
    settings = resolve_settings(given, stored_settings, recipe)
    learning_rate = settings.pop("learning_rate")
    return replace(options, **settings), replace(training, learning_rate=learning_rate)


def _command(stored: StoredModel, readers: Sequence[ShardReader], options: PretrainOptions) -> Command:
    """Return the command that the model card shows."""
    datasets = [
        f"A dataset of {reader.manifest.records('train'):,} rows of {reader.settings.sequence_length} tokens"
        for reader in readers
    ]
    settings = {name: getattr(options, name) for name in ("weights", "steps", *_RECORDED_OPTIONS)}
    return Command("pretrain", public_name(stored), {"data": datasets}, settings)


class PretrainingJob:
    """A checked and fully configured `pretrain` command. `folders` is None if it will only be compiled."""

    def __init__(
        self,
        data: Sequence[str],
        source: str,
        folders: RunFolders | None,
        options: PretrainOptions,
        training: TrainingOptions,
        devices: Devices,
    ) -> None:
        count_micro_batches(training.batch_size, devices)  # Refuses a bad batch size before the slow work.
        record = folders.stored_record() if folders else None
        training_readers = _open_training_data(data, record)
        readers = training_readers + [_open_split(path, "validation") for path in options.validate_on]
        _check_same_tokenizer(readers)
        mixture = Mixture(training_readers, options.weights)

        longest_row = max(reader.settings.sequence_length for reader in readers)
        stored = new_or_stored_model(source, mixture.tokenizer, longest_row)
        model_fingerprints = stored.fingerprints()
        if extends(mixture.tokenizer, stored.tokenizer):
            stored = grown(stored, mixture.tokenizer)
        for reader in readers:
            _check_fit(stored, reader)
        if stored.tensors and not has_masked_lm_head(stored) and not record:
            log.warning(
                f"{stored.source} has no usable masked-LM head, so the head starts fresh. Perplexity will "
                "start high, and a short run may harm the encoder: compare both with `ner-train`."
            )
        stored_settings = record.settings if record else None
        options, training = _resolve_options(options, training, stored_settings, recipe_for(stored))

        execution = devices.execution(stored.config.with_dropout(training.dropout))
        with devices.scope():
            model = PretrainingModel.load(stored, execution, training.dropout, training.seed)
            if not stored.tensors and stored.config.model_type == "modernbert":
                # The untrained model then predicts the unigram distribution.
                model.output.bias.assign(np.log(mixture.token_frequencies))
        rows_at_once = training.batch_size // devices.options.accumulate
        validation = Validation(model, readers, mixture.shares, devices, rows_at_once)
        self.task = Pretraining(model, mixture, validation, options, training)
        self.task.scores_at_start = bool(stored.tensors) or len(readers) > 1
        self.task.command = _command(stored, training_readers, replace(options, steps=self.task.steps))
        self.training = training

        self._training_rows = sum(mixture.records)
        self._readers = readers
        self._windows = [reader.windows for reader in training_readers]
        self._folders = folders
        self._devices = devices
        self._sources = {"data": data[0] if len(data) == 1 else list(data), **stored.sources()}
        self._settings = {
            "data": "; ".join(reader.fingerprint() for reader in training_readers),
            "weights": list(options.weights) if len(data) > 1 and options.weights else None,
            **model_fingerprints,
            "steps": self.task.steps,
            **{name: getattr(options, name) for name in _RECORDED_OPTIONS},
        }

    def train(self) -> Scores:
        """Train to the last step. Returns the kept model's scores, the epochs and the findings."""
        assert self._folders
        task = self.task
        epochs = {reader.folder: count for reader, count in zip(self._readers, task.epochs, strict=False)}
        passes = ", and ".join(f"{count:,.2f} epochs over {path}" for path, count in epochs.items())
        log.info(f"{task.steps:,} steps of {self.training.batch_size:,} rows are {passes}.")
        with ExitStack() as stack:
            for reader in self._readers:
                stack.enter_context(reader.explain_damage())
            run = Run(self._folders, self._devices, self.training, self._sources, self._windows)
            scores = train(task, run, self._settings)
        for sentence in scores.get("findings", []):
            log.warning(sentence)
        for each in (scores, scores.get("start", {})):
            each.pop(COMPARABLE, None)
        overall_epochs = task.steps * self.training.batch_size / self._training_rows
        return {"datasets": {}, "findings": [], **scores, "epochs": overall_epochs, "dataset_epochs": epochs}

    def compile(self) -> dict[str, Any]:
        """Compile the training step for a TPU that is not attached, and return its memory and arithmetic."""
        task = self.task
        tpu: Any = self._devices
        optimizer = Optimizer(task, self.training, tpu.precision == "float16", tpu.counter_dtype)
        step = training_step(task, optimizer, tpu, self.training)
        batch = next(task.batches(0, 0, self.training.batch_size).as_numpy_iterator())
        return tpu.memory_of(step, batch, 2) | {
            "flops_per_step": round(task.flops_per_unit * batch["masked"].size),
            "fused_attention": not tpu.attention.startswith("plain"),
            "devices": tpu.describe(),
            "attention": tpu.attention,
        }


def score_model(data: str, source: str, options: EvaluateOptions, devices: Devices) -> Scores:
    """Return the scores of a stored model on one split of a dataset."""
    reader = _open_split(data, options.split)
    stored = read_model(source, reader.tokenizer)
    _check_fit(stored, reader)
    with devices.explain_failures():
        model = PretrainingModel.load(stored)
        return Scorer(model, reader, options.split, devices, options.batch_size).score()
