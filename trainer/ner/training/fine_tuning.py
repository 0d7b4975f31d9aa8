"""`ner-train`: from flags and data to a finished run."""

from dataclasses import asdict, replace
from typing import Any

from maskmill.base import storage
from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.terms.everyday import SAMPLE_CHARACTERS, first_characters, with_everyday_words
from maskmill.terms.term_list import TermList
from trainer.models.folder import StoredModel
from trainer.ner.data.examples import Student
from trainer.ner.data.mixture import Mixture, default_weights
from trainer.ner.data.seen_text import SEEN_TEXT, SeenText
from trainer.ner.data.training_data import TrainingData
from trainer.ner.evaluation.epoch_choice import can_choose_epoch
from trainer.ner.model.heads import HEADS
from trainer.ner.training.epochs import default_epochs
from trainer.ner.training.options import NerOptions
from trainer.ner.training.plan import plan_training
from trainer.ner.training.student import new_student
from trainer.ner.training.task import FineTuning
from trainer.ner.training.validation import Agreement, DevFile, GoldValidation, Validation
from trainer.training.loop import train
from trainer.training.model_card import Command, public_name
from trainer.training.options import TrainingOptions
from trainer.training.run import Run
from trainer.types import Scores

_FEWEST_EVERYDAY_DOCUMENTS = 5

_VALIDATIONS_ON_A_CORPUS = 10


def _mixture(data: TrainingData, student: Student, weights: list[float], options: TrainingOptions) -> Mixture:
    sources = data.sources
    if weights and len(weights) != len(sources):
        raise InputError(
            f"There are {len(weights)} --weights for {len(sources)} sources. Give one for each path of "
            "--train, and then one for each other file of --partial."
        )
    streams = [source.stream(student, options.seed) for source in sources]
    weights = weights or default_weights([source.provenance for source in sources], streams)
    mixture = Mixture(streams, weights, options.batch_size)
    for source, stream, count in zip(sources, streams, mixture.counts, strict=True):
        share = f" It gives {count / mixture.block_size:.0%} of the examples." if len(sources) > 1 else ""
        log.info(f"{source.path}: {stream.size:,} sentences, {source.provenance.describe()}.{share}")
    return mixture


def _validation(data: TrainingData, student: Student, seen: SeenText) -> Validation:
    if not data.dev:
        log.info("There is no gold dev set, so the last epoch is kept and the scores are not calibrated.")
        return Agreement(data.sources)
    # Beside other labels, a dev file is taken to label only the types that occur in it, as in training.
    has_other_labels = len(data.sources) > 1 or student.old_tagger or not data.sources[0].provenance.by_people
    files = [DevFile(file, set(file.types) if has_other_labels else None) for file in data.dev]
    return GoldValidation(
        files,
        seen,
        chooses_epoch=can_choose_epoch(sum(sum(file.types.values()) for file in data.dev)),
        tries_abbreviations=not student.model.head.runs_in_transformers,
    )


def _seen_before(old_tagger: StoredModel) -> SeenText:
    seen = SeenText.load(old_tagger.source)
    if seen is None:
        log.info(
            f"{old_tagger.source} is not in its run's folder, which records its training text. So whether it "
            "has seen the dev set can't be checked, and its mentions count as unseen."
        )
    return seen or SeenText()


def _with_everyday_words(terms: TermList, data: TrainingData, start: StoredModel) -> TermList:
    """Returns the list with its everyday words marked, as judged from the start of each source."""
    share = SAMPLE_CHARACTERS // len(data.sources)
    texts = (text for source in data.sources for text in first_characters(source.texts(), share))
    return with_everyday_words(terms, texts, start.tokenizer, _FEWEST_EVERYDAY_DOCUMENTS)


def _describe_inputs(data: TrainingData, terms: TermList | None) -> dict[str, list[str]]:
    """Returns what each path of each flag was, for the model card."""
    inputs: dict[str, list[str]] = {"train": [], "partial": []}
    for source in data.sources:
        is_partial = source.provenance.by_people and source.provenance.partial
        inputs["partial" if is_partial else "train"].append(source.provenance.describe())
    inputs["dev"] = [f"{sum(file.types.values()):,} entities" for file in data.dev]
    inputs["terms"] = [f"{len(terms):,} terms"] if terms else []
    return inputs


def _fingerprints(data: TrainingData, terms: TermList | None) -> dict[str, Any]:
    """Returns the settings that tell whether a resumed run has the same data, even if it has moved."""
    numbered = enumerate((source.provenance for source in data.sources), 1)
    return {
        "train": " and ".join(source.fingerprint() for source in data.sources),
        "partial": [f"source {number}" for number, each in numbered if each.by_people and each.partial],
        "dev": " and ".join(file.fingerprint() for file in data.dev) or None,
        "terms": terms and terms.fingerprint(),
    }


def fine_tune(
    start: StoredModel, data: TrainingData, terms: TermList | None, options: NerOptions, run: Run
) -> Scores:
    """Train a tagger, or resume its run. Returns the scores of the model that is kept."""
    record = run.folders.stored_record()
    plan, old = plan_training(start, options, run.options, record.settings if record else None)
    run = replace(run, options=plan.training_options(run.options))

    inputs = _describe_inputs(data, terms)
    data = data if HEADS[plan.head].finds_nested else data.flat()
    dropped = data.report_dropped()
    data = data if data.dev else data.with_held_out_dev()
    terms = terms and _with_everyday_words(terms, data, start)
    student = new_student(plan, start, old, data, terms, run.options.seed, run.devices)
    model = student.model
    data.check_dev(model.settings.types)

    mixture = _mixture(data, student, plan.weights, run.options)
    width = model.config.hidden_size
    epochs = plan.epochs or default_epochs(width, mixture.steps_in_epoch, mixture.steps_in_files)
    plan = replace(plan, epochs=epochs, units=model.settings.units)
    steps = epochs * mixture.steps_in_epoch
    interval = mixture.steps_in_epoch if mixture.is_in_memory else ceil_div(steps, _VALIDATIONS_ON_A_CORPUS)
    seen = mixture.seen | _seen_before(start) if old else mixture.seen
    for file in data.dev:
        seen.warn_of_leaks(file, "this tagger")
    validation = _validation(data, student, seen)
    task = FineTuning(model, plan, mixture, validation, steps, interval, run.options, run.micro_batches)
    task.run_files[storage.join(run.folders.root, SEEN_TEXT)] = seen.to_bytes()
    task.command = Command("ner-train", public_name(start), inputs, plan.flags())
    settings = _fingerprints(data, terms) | start.fingerprints() | asdict(plan)
    return train(task, run, settings) | {"dropped": dropped}
