"""`pretrain` and `evaluate`: from flags to a model that fits its data."""

from dataclasses import replace

import keras

from pipeline.base.errors import InputError
from pipeline.base.terminal import log
from trainer.bert.folder import StoredModel, new_or_stored_model, read_model
from trainer.pretrain.model import PretrainingModel
from trainer.pretrain.options import EvaluateOptions, PretrainOptions
from trainer.pretrain.records import Records
from trainer.pretrain.scoring import Scorer
from trainer.pretrain.task import Pretraining
from trainer.training.hardware import find_hardware
from trainer.training.loop import Run, train
from trainer.training.options import HardwareOptions
from trainer.training.task import Scores


def default_learning_rate(stored: StoredModel) -> float:
    """Wider models want smaller steps, and so do weights that are worth keeping."""
    rate = 2e-3 * (128 / max(128, stored.config.hidden_size)) ** 1.5
    return float(f"{rate / 4 if stored.tensors else rate:.2g}")


def _check_fit(stored: StoredModel, records: Records) -> None:
    dataset, model, config = f"The dataset {records.folder}", f"the model {stored.source}", stored.config
    ours, theirs, length = records.tokenizer.pieces, stored.tokenizer.pieces, records.settings.sequence_length
    if ours != theirs:
        raise InputError(
            f"{dataset} ({len(ours):,} tokens) and {model} ({len(theirs):,} tokens) have different "
            f"vocabularies. Build the dataset again with --tokenizer {stored.source}."
        )
    if length > config.max_position_embeddings:
        raise InputError(
            f"{dataset} has rows of {length} tokens, but {model} has {config.max_position_embeddings} "
            f"positions. Build it again with --sequence-length {config.max_position_embeddings}."
        )
    if config.type_vocab_size < 2 and not records.settings.no_next_sentence:
        raise InputError(f"{dataset} has two segments, but {model} has one. Build with --no-next-sentence.")


def load_model(stored: StoredModel, dropout: float | None = None, seed: int = 0) -> PretrainingModel:
    keras.utils.set_random_seed(seed)
    model = PretrainingModel(stored.config.with_dropout(dropout), stored.tokenizer.special.pad)
    stored.load_into(model.named_weights())
    return model


def pretrain(data: str, model_source: str, options: PretrainOptions, run: Run) -> Scores:
    records = Records(data)
    records.check_files("train")
    if records.manifest.records("validation"):
        records.check_files("validation")
    else:
        log.warning(f"{data} has no validation rows, so there will be no perplexity on held-out text.")
    stored = new_or_stored_model(model_source, records.tokenizer, records.settings.sequence_length)
    _check_fit(stored, records)
    training = replace(run.options, learning_rate=run.options.learning_rate or default_learning_rate(stored))
    with run.hardware.strategy.scope():
        model = load_model(stored, training.dropout, training.seed)
    scorer = Scorer(model, records, run.hardware, training.batch_size // run.hardware_options.accumulate)
    task = Pretraining(model, records, scorer, options, training)
    settings = {
        "data": records.fingerprint(),
        "model": stored.fingerprint(),
        "steps": task.steps,
        "penalty_weight": options.penalty_weight,
        "remask": options.remask,
    }
    with records.naming_damage():
        return train(task, replace(run, options=training), settings)


def evaluate(data: str, model_source: str, options: EvaluateOptions) -> Scores:
    hardware = find_hardware(HardwareOptions(strategy="single", precision="float32"))
    records = Records(data)
    records.check_files(options.split)
    stored = read_model(model_source, records.tokenizer)
    _check_fit(stored, records)
    with records.naming_damage():
        return Scorer(load_model(stored), records, hardware, options.batch_size).score(options.split)
