"""The tagger that a plan trains: its settings, fitted to the data, and the weights that it starts from."""

import numpy as np

from maskmill.annotations.tags import iob2_labels
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.tagging.features import SPELLING_FEATURES
from maskmill.tagging.settings import Crossings, Feature, TaggerSettings, rename_crossings
from maskmill.terms.term_list import TermList
from maskmill.text.sentences import SentenceRules
from maskmill.words.spans import SpanArray
from maskmill.words.subwords import Splitting
from trainer.backends.contract import Devices
from trainer.models.folder import StoredModel
from trainer.ner.data.examples import Student
from trainer.ner.data.findability import choose_longest_span, choose_splitting
from trainer.ner.data.layout import fit_crossings, has_own_spacing
from trainer.ner.data.old_tagger import OldTagger
from trainer.ner.data.supervision import spans_in_words
from trainer.ner.data.tokenized_files import TokenizedFiles
from trainer.ner.data.training_data import TrainingData
from trainer.ner.evaluation.calibration import UNCALIBRATED
from trainer.ner.model.architectures import ARCHITECTURES
from trainer.ner.model.heads import HEADS
from trainer.ner.model.heads.base import Head
from trainer.ner.training.plan import TrainingPlan

_BREAK_NAMES = {
    "stop": "a full stop",
    "cell": "a cell's edge",
    "line": "a line end",
    "paragraph": "an empty line",
}
_SPAN_THRESHOLD = 0.35  # The span head under-predicts inner spans. This finds a fifth more, at the same F1.


def _check_head(head: type[Head], types: list[str], data: TrainingData, terms: TermList | None) -> None:
    if head.most_types and len(types) > head.most_types:
        raise InputError(
            f"The training data has {len(types):,} entity types, and {head.description}'s limit is "
            f"{head.most_types}. Check the types with `maskmill-train ner-check`, and merge some with "
            "--rename, or use --no-crf."
        )
    if head.runs_in_transformers and terms:
        raise InputError(
            "A plain token classifier (--no-crf) can't take --terms, which transformers would ignore. "
            "Train a CRF (with --fresh-head, if --model is such a classifier), or teach it the terms "
            "through `maskmill-data label --terms`."
        )
    for source in data.sources:
        if head.finds_nested and source.is_tagged_by_word:
            raise InputError(
                f"--nested can't learn from {source.path}, as a labelled corpus has one tag for each word. "
                "Leave out the corpus, or --nested (and add --fresh-head, if --model is a nested tagger)."
            )


def _choose_units(data: TrainingData, tokenized: TokenizedFiles) -> Splitting:
    units = choose_splitting(data.files, tokenized)
    for source in data.sources:
        if source.is_tagged_by_word and units != "words":
            log.warning(
                f"Many entities end inside words, but {source.path} is labelled by whole words. "
                "With it, the tagger can't find those entities. Compare with a run that leaves it out."
            )
            return "words"
    return units


def _crossings(data: TrainingData, old: OldTagger | None) -> Crossings:
    inherited = [source.crossings() for source in data.sources]
    if old:
        inherited.append(rename_crossings(old.model.settings.crossings, old.renaming))
    crossings = fit_crossings([passage for file in data.files for passage in file.passages], inherited)
    for kind, types in crossings.items():
        if types:
            log.info(f"Entities of {', '.join(types)} may cross {_BREAK_NAMES[kind]}.")
    return crossings


def _features(
    plan: TrainingPlan, old: OldTagger | None, data: TrainingData, terms: TermList | None
) -> tuple[Feature, ...]:
    features: list[Feature] = []
    if not (plan.no_shapes or HEADS[plan.head].runs_in_transformers):
        inherited = old.model.settings.features if old else SPELLING_FEATURES
        features = [feature for feature in inherited if feature != "term_ids"]
        samples = (
            each.annotations.passages if each.annotations else each.validation_passages()
            for each in data.sources
        )
        if plan.sees_layout and "gap_ids" not in features and any(map(has_own_spacing, samples)):
            features.append("gap_ids")
    return (*features, "term_ids") if terms else tuple(features)


def _longest_span(lengths: np.ndarray, old: OldTagger | None) -> int:
    longest = max(choose_longest_span(lengths), old.model.settings.longest_span if old else 0)
    too_long = int((lengths > longest).sum())
    log.info(f"Spans of up to {longest} words can be found. {too_long:,} of the {len(lengths):,} are longer.")
    return longest


def _calibration(data: TrainingData, old: OldTagger | None) -> tuple[float, float]:
    """Returns the old tagger's calibration, unless the dev set is large enough to fit it again."""
    kept = old.model.settings.calibration if old and not data.has_large_dev else None
    return kept or UNCALIBRATED


def _label_sets(data: TrainingData, old: OldTagger | None) -> tuple[tuple[str, ...], ...]:
    """Returns the types of each source. A term list or a model with only some of them makes no scheme."""
    provenances = [source.provenance for source in data.sources if not source.provenance.doubtful]
    old_sets = old.label_sets if old else set()
    known = old_sets | {each.types for each in provenances}
    label_sets = set(old_sets)
    for each in provenances:
        if each.is_gold or not any(each.types < types for types in known):
            label_sets.add(each.types)
    return tuple(sorted(tuple(sorted(types)) for types in label_sets if types))


def new_student(
    plan: TrainingPlan,
    start: StoredModel,
    old: OldTagger | None,
    data: TrainingData,
    terms: TermList | None,
    seed: int,
    devices: Devices,
) -> Student:
    """Returns the tagger to train. `old` is `start` as a tagger, if its head is kept."""
    head = HEADS[plan.head]
    if old and old.model.terms:
        terms = old.model.terms.merged(terms) if terms else old.model.terms
    types = sorted(data.types.union(old.types if old else ()))
    _check_head(head, types, data, terms)

    crossings = _crossings(data, old) if plan.sees_layout else {}
    tokenized = TokenizedFiles(start.tokenizer, SentenceRules(plan.rules_version, crossings))
    units = plan.units or _choose_units(data, tokenized)
    longest_span = 0
    if head.finds_nested:
        spans = (spans_in_words(file.passages, tokenized(file, units), types) for file in data.files)
        longest_span = _longest_span(SpanArray.concatenate(spans).lengths, old)
    settings = TaggerSettings(
        labels=iob2_labels(types),
        max_length=plan.max_length,
        units=units,
        context=plan.context,
        pooling=plan.pooling,
        architecture=plan.architecture,
        head=plan.head,
        longest_span=longest_span,
        span_threshold=old.model.settings.span_threshold if old else _SPAN_THRESHOLD,
        features=_features(plan, old, data, terms),
        rules_version=plan.rules_version,
        crossings=crossings,
        abbreviations=bool(old and old.model.settings.abbreviations),
        calibration=_calibration(data, old),
        label_sets=_label_sets(data, old),
    )

    architecture = ARCHITECTURES[plan.architecture]
    settings = architecture.complete_settings(settings, start)
    execution = devices.execution(start.config.with_dropout(plan.dropout))
    with devices.scope():
        model = architecture(start.config, start.tokenizer, settings, terms, plan.dropout, execution)
        model.start_from(start, seed)
        if old:
            model.head.inherit(start.tensors, old.model.settings, old.renaming)
            model.inherit_features(old.model)
    return Student(model, tokenized, old)
