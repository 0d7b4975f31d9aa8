"""`ner-train`: from flags and data to a finished run."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.tagging.features import term_id_names
from maskmill.terms.term_list import TermList
from trainer.backends.contract import Devices
from trainer.models.folder import StoredModel
from trainer.ner.data.batching import Batcher
from trainer.ner.data.noise import Noise
from trainer.ner.data.seen_text import TrainingDigest
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.sources.base import Mixture, Source, Student
from trainer.ner.data.sources.labelled import LabelledSource
from trainer.ner.data.sources.weights import default_weights
from trainer.ner.data.training_data import TrainingData
from trainer.ner.evaluation.epoch_choice import can_choose_epoch
from trainer.ner.model.tagging_model import HEAD_DROPOUT, TAGGER_WEIGHTS, TaggingModel
from trainer.ner.training.defaults import default_epochs
from trainer.ner.training.options import NerOptions
from trainer.ner.training.plan import Design, design_tagger
from trainer.ner.training.task import FineTuning
from trainer.ner.training.validation import Agreement, DevFile, GoldValidation, Validation
from trainer.training.loop import train
from trainer.training.options import TrainingOptions
from trainer.training.run import Run
from trainer.types import Scores

_VALIDATIONS_ON_A_CORPUS = 10


def _inherit_features(model: TaggingModel, old: TaggingModel) -> None:
    for name in model.features.tables.keys() & old.features.tables.keys():
        values = np.array(old.features.tables[name].weight.numpy())
        if name == "term_ids":  # The new lists may have added types.
            assert model.terms and old.terms
            row_of = dict(zip(term_id_names(old.terms), values, strict=True))
            values = np.stack([row_of.get(id_name, row_of["O"]) for id_name in term_id_names(model.terms)])
        model.features.tables[name].weight.assign(values)


def new_student(stored: StoredModel, design: Design, options: TrainingOptions, devices: Devices) -> Student:
    """Returns the tagger to train, with the weights that it starts from."""
    config = stored.config.with_dropout(options.dropout)
    head_dropout = HEAD_DROPOUT if options.dropout is None else options.dropout
    old = TaggingModel.load(stored) if design.old_settings else None
    with devices.scope():
        execution = devices.execution(config)
        model = TaggingModel(config, stored.tokenizer, design.settings, design.terms, head_dropout, execution)
        encoder = {
            name: values for name, values in stored.tensors.items() if not name.startswith(TAGGER_WEIGHTS)
        }
        replace(stored, tensors=encoder).load_into(model, options.seed, expected_fresh=TAGGER_WEIGHTS)
        if old:
            model.head.inherit(stored.tensors, old.settings)
            _inherit_features(model, old)
    return Student(model, old.predictor() if old else None)


def used_token_ids(model: TaggingModel, sources: Sequence[Source], noise: Noise) -> np.ndarray:
    """Returns the token ids that training will see."""
    special = model.tokenizer.special
    ids = np.array([special.pad, special.cls, special.sep])
    if noise.token_dropout:
        ids = np.append(ids, special.mask)
    for source in sources:
        ids = np.union1d(ids, source.token_ids)
    return ids


def _mixture(data: TrainingData, student: Student, weights: list[float], options: TrainingOptions) -> Mixture:
    if weights and len(weights) != len(data.inputs):
        raise InputError(
            f"There are {len(weights)} --weights for {len(data.inputs)} sources. Give one for each path of "
            "--train, and then one for each other file of --partial."
        )
    sources: list[Source] = []
    for each in data.inputs:
        if isinstance(each.content, AnnotatedFile):
            sources.append(AnnotatedSource(each.content, each.is_partial, student, options.seed))
        else:
            sources.append(LabelledSource(each.content, student, options.seed))
    mixture = Mixture(sources, weights or default_weights(data.inputs, sources), options.batch_size)
    for each, source, count in zip(data.inputs, sources, mixture.counts, strict=True):
        share = f" It gives {count / mixture.block_size:.0%} of the examples." if len(sources) > 1 else ""
        log.info(f"{each.path}: {source.size:,} sentences, {each.describe()}.{share}")
    return mixture


def _validation(data: TrainingData, design: Design) -> Validation:
    if not data.dev:
        log.info("There is no gold dev set, so the last epoch is kept and the scores are not calibrated.")
        return Agreement(data.corpora)
    # Beside other labels, a dev file is taken to label only the types that occur in it, as in training.
    has_other_labels = len(data.inputs) > 1 or bool(design.old_settings) or bool(data.corpora)
    files = [DevFile(file, set(file.types) if has_other_labels else None) for file in data.dev]
    tunes = design.chosen["tunes_on_dev"]
    entity_count = sum(sum(file.types.values()) for file in data.dev)
    return GoldValidation(
        files,
        chooses_epoch=not tunes or can_choose_epoch(entity_count),
        tries_abbreviations=tunes and design.settings.head != "softmax",
    )


def _fingerprints(data: TrainingData, terms: TermList | None) -> dict[str, Any]:
    """Returns the settings that tell whether a resumed run has the same data, even if it has moved."""
    return {
        "train": " and ".join(each.content.fingerprint() for each in data.inputs),
        "partial": [f"source {number}" for number, each in enumerate(data.inputs, 1) if each.is_partial],
        "dev": " and ".join(file.fingerprint() for file in data.dev) or None,
        "terms": terms and f"{len(terms)} terms with checksum {zlib.crc32(terms.to_bytes()):08x}",
    }


def fine_tune(
    stored: StoredModel, data: TrainingData, terms: TermList | None, options: NerOptions, run: Run
) -> Scores:
    """Train a tagger, or resume its run. Returns the scores of the model that is kept."""
    record = run.folders.stored_record()
    design = design_tagger(stored, data, terms, options, run.options, record.settings if record else None)
    chosen = design.chosen
    dropped = design.data.report_dropped()
    data = design.data if design.data.dev else design.data.with_held_out_dev()
    data.check_dev_types(design.settings.types)
    run = replace(run, options=design.with_defaults(run.options))

    digest = TrainingDigest.of(*data.files)
    if design.old_settings and (old_digest := TrainingDigest.load(stored.source)):
        digest = digest.merged(old_digest)
    for file in data.dev:
        digest.warn_of_leaks(file)

    student = new_student(stored, design, run.options, run.devices)
    model = student.model
    model.digest = digest
    mixture = _mixture(data, student, chosen["weights"], run.options)
    noise = Noise(stored.tokenizer.special.mask, chosen["token_dropout"])
    batcher = Batcher(
        mixture, stored.tokenizer.special, model.settings.pooling, noise, run.options, run.micro_batches
    )

    width = stored.config.hidden_size
    epochs = chosen["epochs"] or default_epochs(width, mixture.steps_in_epoch, mixture.steps_in_files)
    steps = epochs * mixture.steps_in_epoch
    validate_every = (
        ceil_div(steps, _VALIDATIONS_ON_A_CORPUS) if mixture.is_streamed else mixture.steps_in_epoch
    )
    token_ids = used_token_ids(model, mixture.sources, noise)
    task = FineTuning(
        model, batcher, _validation(data, design), steps, validate_every, design.rate_factors, token_ids
    )
    settings = _fingerprints(data, terms) | stored.fingerprints() | chosen | {"epochs": epochs}
    return train(task, run, settings) | {"dropped": dropped}
