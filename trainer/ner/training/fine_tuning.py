"""`ner-train`: from flags and data to a finished run."""

from collections import defaultdict
from dataclasses import asdict, replace

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.renaming import refuse_lookalikes
from maskmill.annotations.writing import HELD_OUT, as_json_lines
from maskmill.base import storage
from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.terms.everyday import SAMPLE_CHARACTERS, first_characters, with_everyday_words
from maskmill.terms.term_list import TermList
from trainer.models.folder import StoredModel
from trainer.ner.data.examples import Student
from trainer.ner.data.mixture import mix
from trainer.ner.data.old_tagger import OldTagger
from trainer.ner.data.rehearsal import REHEARSAL, Rehearsal
from trainer.ner.data.seen_text import SEEN_TEXT, SeenText
from trainer.ner.data.training_data import LARGE_DEV, TrainingData
from trainer.ner.model.heads import HEADS
from trainer.ner.noisy.correcting import correct_noisy_sources
from trainer.ner.training.continuing import WithOldTypes, rehearsal_for, seen_by
from trainer.ner.training.epochs import default_epochs
from trainer.ner.training.options import NerOptions
from trainer.ner.training.plan import TrainingPlan, plan_training
from trainer.ner.training.record import card_command, fingerprints
from trainer.ner.training.student import new_student
from trainer.ner.training.task import FineTuning
from trainer.ner.training.validation import Agreement, DevSet, GoldValidation, TuningValidation, Validation
from trainer.training.loop import train
from trainer.training.run import Run
from trainer.types import Scores

_FEWEST_EVERYDAY_DOCUMENTS = 5
_VALIDATIONS_ON_A_CORPUS = 10


def _check_type_names(data: TrainingData, old: OldTagger | None, terms: TermList | None) -> None:
    """Refuses two sources with different names for one type, and warns of one source that has both."""
    types_by_source = {source.path: source.labelled_types for source in [*data.sources, *data.dev]}
    if old:
        types_by_source[old.source] = frozenset(old.types)
    if terms:
        types_by_source["--terms"] = frozenset(terms.types)
    refuse_lookalikes(types_by_source, data.renaming)
    for path, types in types_by_source.items():
        by_name = defaultdict(list)
        for type in sorted(types):
            by_name[type.casefold()].append(type)
        for _, spellings in sorted(by_name.items()):
            if len(spellings) > 1:
                log.warning(f"{path} has the types {' and '.join(spellings)}. If they are one, --rename one.")


def _prepared(data: TrainingData, plan: TrainingPlan, old: OldTagger | None) -> TrainingData:
    """Returns the sources as the plan uses them, with a dev set if they can spare one."""
    if old and plan.rehearses:
        data = replace(data, rehearsal=rehearsal_for(old))
    data = data.weighted(plan.weights).split_by_labeller().corrected()
    if not HEADS[plan.head].finds_nested:
        data = data.edited(AnnotatedFile.flat)
    data = data.with_coverage(old)
    return data if data.dev else data.with_held_out_dev(plan.splits_across_sources)


def _with_everyday_words(terms: TermList, data: TrainingData, start: StoredModel) -> TermList:
    """Returns the list with its everyday words marked, as judged from the start of each source."""
    share = SAMPLE_CHARACTERS // len(data.sources)
    texts = (text for source in data.sources for text in first_characters(source.texts(), share))
    return with_everyday_words(terms, texts, start.tokenizer, _FEWEST_EVERYDAY_DOCUMENTS)


def _validation(data: TrainingData, student: Student, seen: SeenText) -> Validation:
    """Returns what the dev set is large enough for, and says what that is."""
    first, *others = data.sources
    if not data.gold_dev:
        if first.provenance.is_gold and not (others or student.old_tagger):
            raise InputError(
                f"{first.path} is too small to hold out a dev set from. Give --dev, or add documents."
            )
        log.info("There is no gold dev set, so only agreement is measured, and no calibration is fitted.")
        return Agreement(data)

    for source in data.dev:
        seen.warn_of_leaks(source.annotations, "this tagger", among=data.dev_text)
    if not data.has_large_dev:
        log.info(
            f"The dev set has {data.dev_entities:,} entities, too few to tell one epoch from another, so the "
            f"last epoch is kept. Choosing one takes {LARGE_DEV}, and so does replacing an old calibration."
        )
        if student.old_tagger:
            return GoldValidation(DevSet(data.dev, seen))
    tries_abbreviations = not student.model.head.runs_in_transformers
    return TuningValidation(DevSet(data.dev, seen), data.has_large_dev, tries_abbreviations)


def fine_tune(
    start: StoredModel, data: TrainingData, terms: TermList | None, options: NerOptions, run: Run
) -> Scores:
    """Train a tagger, or resume its run. Returns the scores of the model that is kept."""
    record = run.folders.stored_record()
    plan, old_model = plan_training(start, options, run.options, record.settings if record else None)
    run = replace(run, options=plan.training_options(run.options))
    old = OldTagger(start.source, old_model, data.renaming) if old_model else None

    _check_type_names(data, old, terms)
    given = data
    data = _prepared(given, plan, old)
    dropped = data.report_dropped()
    recorded = fingerprints(data, terms) | start.fingerprints()
    data = data.without_dev_text()
    terms = terms and _with_everyday_words(terms, data, start)
    data, noisy = correct_noisy_sources(data, start, terms, run.options.seed)
    student = new_student(plan, start, old, data, terms, run.options.seed, run.devices)
    model = student.model

    mixture = mix(data, student, run.options)
    epochs = plan.epochs or default_epochs(model.hidden_size, mixture.steps_in_epoch, mixture.steps_in_files)
    plan = replace(plan, epochs=epochs, units=model.settings.units)
    steps = epochs * mixture.steps_in_epoch
    interval = mixture.steps_in_epoch if mixture.is_in_memory else ceil_div(steps, _VALIDATIONS_ON_A_CORPUS)

    seen = (mixture.seen | seen_by(old)) if old else mixture.seen
    kept = Rehearsal([*data.sources, *data.rehearsal.train], [*data.gold_dev, *data.rehearsal.dev])
    validation = _validation(data, student, seen)
    if old:
        validation = WithOldTypes(validation, old, kept.dev)

    task = FineTuning(model, plan, mixture, validation, steps, interval, run.options, run.micro_batches)
    files = {SEEN_TEXT: seen.to_bytes(), REHEARSAL: kept.to_bytes()}
    if data.gold_dev and not given.dev:
        files[HELD_OUT] = as_json_lines(each for source in data.dev for each in source.annotations.passages)
    task.run_files = {storage.join(run.folders.root, name): content for name, content in files.items()}
    task.command = card_command(start, plan, given, terms)
    scores = train(task, run, recorded | asdict(plan)) | {"dropped": dropped}
    if noisy:
        scores["noisy"] = [report._asdict() for report in noisy]
    return scores
