"""Deciding what tagger a run trains: from the flags, the data, the run being resumed and an old tagger."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby
from typing import Any

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import iob2_labels
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.tagging.features import SPELLING_FEATURES
from maskmill.tagging.settings import Feature, HeadKind, TaggerSettings
from maskmill.terms.term_list import TermList
from maskmill.words.tokenization import tokenize
from trainer.models.folder import StoredModel
from trainer.ner.data.findability import (
    choose_longest_span,
    choose_splitting,
    find_non_final_words,
    lengths_in_words,
)
from trainer.ner.data.training_data import TrainingData
from trainer.ner.evaluation.calibration import UNCALIBRATED
from trainer.ner.model.stored_tagger import is_tagger, read_settings, read_term_list
from trainer.ner.training.defaults import default_settings
from trainer.ner.training.options import NerOptions
from trainer.ner.training.task import RateFactors
from trainer.training.options import TrainingOptions
from trainer.training.settings import resolve_settings

_MOST_CRF_TYPES = 200  # The cost of a CRF's training is quadratic in the number of labels.
_HEAD_FLAGS = {"softmax": "--no-crf", "span": "--nested"}

# The values in effect for runs that were stored before these settings were recorded.
_UNRECORDED: dict[str, Any] = {
    "units": "given",
    "context": 0,
    "token_dropout": 0.0,
    "embedding_rate_factor": 1.0,
    "pooling": "first",
    "no_shapes": True,
    "fresh_head": True,
    "tunes_on_dev": False,  # Also says whether sentence ends are learnt from the training entities.
}


@dataclass(frozen=True)
class Design:
    settings: TaggerSettings
    terms: TermList | None
    old_settings: TaggerSettings | None  # Those of the tagger whose head is kept.
    data: TrainingData  # With only the spans that the head can use.
    chosen: dict[str, Any]  # Every flag's value, as the run records it.

    @property
    def rate_factors(self) -> RateFactors:
        return RateFactors(self.chosen["head_rate_factor"], self.chosen["embedding_rate_factor"])

    def with_defaults(self, training: TrainingOptions) -> TrainingOptions:
        """Returns the options with those filled in whose default depends on the model."""
        return replace(training, learning_rate=self.chosen["learning_rate"], dropout=self.chosen["dropout"])


def _asked_head(options: NerOptions) -> HeadKind | None:
    return "span" if options.nested else "softmax" if options.no_crf else None


def _tagger_to_continue(stored: StoredModel, options: NerOptions, fresh_head: bool) -> TaggerSettings | None:
    """Returns the settings of --model, if it is a tagger whose head can be kept."""
    if fresh_head or not is_tagger(stored):
        return None
    old = read_settings(stored)
    head = _asked_head(options)
    if head and head != old.head:
        log.warning(f"{stored.source} was not trained with {_HEAD_FLAGS[head]}, so only its encoder is kept.")
        return None
    if "O" not in old.labels or not set(old.labels) <= set(iob2_labels(old.types)):
        log.warning(f"The labels of {stored.source} are not in IOB2, so only its encoder is kept.")
        return None
    log.info(f"Continuing from the tagger {stored.source}, which knows {', '.join(old.types)}.")
    return old


def _check_head(head: HeadKind, types: list[str], data: TrainingData, terms: TermList | None) -> None:
    if head == "crf" and len(types) > _MOST_CRF_TYPES:
        raise InputError(
            f"The training data has {len(types):,} entity types, and the CRF's limit is {_MOST_CRF_TYPES}. "
            "Check the types with `maskmill-train ner-check`, and merge some or use --no-crf."
        )
    if head == "softmax" and terms:
        raise InputError(
            "A plain token classifier (--no-crf) can't take --terms, which transformers would ignore. "
            "Train a CRF (with --fresh-head, if --model is such a classifier), or teach it the terms "
            "through `maskmill-data label --terms`."
        )
    if head == "span" and data.corpora:
        raise InputError(
            f"--nested can't learn from {data.corpora[0].folder}, as a labelled corpus has one tag for each "
            "word. Leave out the corpus, or --nested (and add --fresh-head, if --model is a nested tagger)."
        )


def _choose_units(passages: Sequence[Passage], data: TrainingData, stored: StoredModel) -> str:
    units = choose_splitting(passages, stored.tokenizer)
    if data.corpora and units != "words":
        log.warning(
            f"Many entities end inside words, but {data.corpora[0].folder} is labelled by whole words. "
            "With it, the tagger can't find those entities. Compare with a run that leaves it out."
        )
        return "words"
    return units


def _warn_of_look_alike_types(types: Iterable[str]) -> None:
    for _, group in groupby(sorted(set(types), key=lambda type: (type.casefold(), type)), str.casefold):
        if len(spellings := list(group)) > 1:
            log.warning(
                f"{' and '.join(spellings)} are taken for different types. If they are one, rename one."
            )


def _features(
    head: HeadKind, no_shapes: bool, old: TaggerSettings | None, terms: TermList | None
) -> list[Feature]:
    features: list[Feature] = []
    if head != "softmax" and not no_shapes:
        features += [
            feature for feature in (old.features if old else SPELLING_FEATURES) if feature != "term_ids"
        ]
    return [*features, "term_ids"] if terms else features


def _longest_span(data: TrainingData, stored: StoredModel, units: Any, old: TaggerSettings | None) -> int:
    passages = [passage for file in data.files for passage in file.passages]
    lengths = lengths_in_words(passages, tokenize([passages], stored.tokenizer, units))
    longest = max(choose_longest_span(lengths), old.longest_span if old else 0)
    too_long = int((lengths > longest).sum())
    log.info(f"Spans of up to {longest} words can be found. {too_long:,} of the {len(lengths):,} are longer.")
    return longest


def design_tagger(
    stored: StoredModel,
    data: TrainingData,
    terms: TermList | None,
    options: NerOptions,
    training: TrainingOptions,
    resumed: Mapping[str, Any] | None,
) -> Design:
    """A setting that is not given is the `resumed` run's, else the old tagger's, else the default."""
    resumed = resumed and _UNRECORDED | dict(resumed)
    # A switch that is left out has not been given.
    switches = {"no_shapes": options.no_shapes or None, "fresh_head": options.fresh_head or None}
    chosen = resolve_settings(
        switches, resumed, {"no_shapes": False, "fresh_head": False, "tunes_on_dev": True}
    )

    old = _tagger_to_continue(stored, options, chosen["fresh_head"])
    head = old.head if old else _asked_head(options) or "crf"
    if head != "span":
        data = data.flat()
    if old and (old_terms := read_term_list(stored, old)):
        terms = old_terms.merged(terms) if terms else old_terms
    types = sorted(data.types.union(old.types if old else ()))
    _check_head(head, types, data, terms)
    _warn_of_look_alike_types([*types, *(terms.types if terms else ())])

    defaults = default_settings(stored, head) | {"units": None}
    if old:
        defaults |= {name: getattr(old, name) for name in ("pooling", "context", "max_length", "units")}
    given = asdict(options) | {"weights": list(options.weights)}
    given |= {"learning_rate": training.learning_rate, "dropout": training.dropout}
    chosen = resolve_settings(given, resumed, defaults) | chosen

    passages = [passage for file in data.files for passage in file.passages]
    chosen["units"] = chosen["units"] or _choose_units(passages, data, stored)
    non_final_words = set(old.non_final_words if old else ())
    if chosen["tunes_on_dev"] and chosen["units"] != "given":
        non_final_words |= find_non_final_words(passages)
    settings = TaggerSettings(
        labels=iob2_labels(types),
        max_length=chosen["max_length"],
        units=chosen["units"],
        context=chosen["context"],
        pooling=chosen["pooling"],
        head=head,
        longest_span=_longest_span(data, stored, chosen["units"], old) if head == "span" else 0,
        features=tuple(_features(head, chosen["no_shapes"], old, terms)),
        non_final_words=tuple(sorted(non_final_words)),
        abbreviations=bool(old and old.abbreviations),
        calibration=UNCALIBRATED if chosen["tunes_on_dev"] else None,
    )
    if head == "softmax" and (settings.pooling != "first" or settings.context):
        log.warning("transformers ignores --pooling mean and --context, so it will score this tagger lower.")
    return Design(settings, terms, old, data, chosen)
