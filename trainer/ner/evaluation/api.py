"""`ner-eval` as a function."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from maskmill.annotations.annotated_file import AnnotatedFile, warn_of_dropped
from maskmill.annotations.gold import read_gold
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.renaming import refuse_lookalikes
from maskmill.annotators.patterns.annotator import Patterns
from maskmill.annotators.recognizer import Recognizer
from maskmill.base.errors import InputError
from maskmill.base.imports import explain_missing_extra
from maskmill.base.options import Path, from_keywords, option
from maskmill.base.terminal import log
from maskmill.linking.linker import Linker
from maskmill.linking.scoring import score_links
from maskmill.outputs.files import check_output_file, write_output_file
from maskmill.tagging.entity import Prediction
from trainer.backends.options import InferenceOptions
from trainer.ner.data.seen_text import SeenText
from trainer.ner.evaluation.leaks import Leak
from trainer.ner.evaluation.outcomes import Outcome, find_outcomes
from trainer.ner.evaluation.page.layout import mistakes_page
from trainer.ner.evaluation.predicted import Predicted, holds_annotations
from trainer.ner.evaluation.predictions_file import write_predictions
from trainer.ner.evaluation.redaction import RedactionOptions, score_redaction
from trainer.ner.evaluation.scoring import by_depth, compare, score_outcomes
from trainer.ner.evaluation.threshold import (
    OperatingPoint,
    choose_threshold,
    precision_recall_curve,
    why_no_threshold,
)
from trainer.ner.evaluation.verdicts import Clusters, judge
from trainer.ner.tagger import load_recognizer
from trainer.types import Scores


@dataclass(frozen=True)
class EvaluationOptions(InferenceOptions):
    types: tuple[str, ...] = option((), "score only these entity types", metavar="TYPE")
    against: str | None = option(None, "another tagger, or its annotations, to compare with", metavar="MODEL")
    precision: float | None = option(
        None, "find the --min-score that gives this precision on new text", above=0, below=1
    )
    min_score: float = option(0.0, "leave out the entities that score less", at_least=0, at_most=1)


def _load_tagger(model: str, options: EvaluationOptions, reading: AnnotationOptions) -> Recognizer:
    return replace(load_recognizer(model, options.backend), renaming=reading.renaming)


def _finds_nested(tagger: Recognizer | Predicted) -> bool:
    return tagger.finds_nested if isinstance(tagger, Predicted) else tagger.predictor.settings.finds_nested


def _check_types(
    data: AnnotatedFile, taggers: dict[str, Recognizer | Predicted], chosen: Sequence[str]
) -> None:
    """Refuses a chosen type that occurs nowhere, and reports the types that only one side has."""
    known = set(data.covers or data.types).union(*(tagger.types for tagger in taggers.values()))
    if strangers := sorted(set(chosen) - known):
        raise InputError(
            f"--types names {', '.join(strangers)}, which neither the tagger nor {data.path} has. "
            f"Choose from: {', '.join(sorted(known))}."
        )
    scored = set(chosen) or known
    for model, tagger in taggers.items():
        tagger_types = set(tagger.types)
        if unlearnt := sorted(scored & (data.types.keys() - tagger_types)):
            log.warning(f"{model} doesn't know {', '.join(unlearnt)}, so those entities count as missed.")
        if unlabelled := sorted(scored & (tagger_types - data.types.keys())):
            log.info(
                f"{data.path} has no {', '.join(unlabelled)}, so any that {model} finds count as wrong. If "
                "nobody labelled them, name the types to score with --types."
            )


def _check_scores(tagger: Recognizer | Predicted, name: str, options: EvaluationOptions) -> bool:
    """Returns whether the entities have scores. Refuses the flags that need them if they haven't."""
    has_scores = not isinstance(tagger, Predicted) or tagger.has_scores
    if not has_scores and (options.min_score or options.precision):
        raise InputError(f"The entities of {name} have no scores. Leave out --min-score and --precision.")
    return has_scores


def _check_for_leaks(
    gold: AnnotatedFile, model: str, train: str | None, reading: AnnotationOptions
) -> SeenText | None:
    """Warns of scored sentences that a tagger was trained on. Returns its training text, if that is known."""
    seen = SeenText.load(train or model)
    if train and not seen:
        seen = SeenText.of(read_annotations(train, reading))
    if seen:
        seen.warn_of_leaks(gold, model)
    else:
        log.warning(
            f"Whether {model} was trained on sentences of {gold.path} can't be checked, as only its run's "
            "folder records that. Score the run, or name it with --train."
        )
    return seen


def _outcomes(data: AnnotatedFile, predictions: Sequence[Prediction], types: Sequence[str]) -> list[Outcome]:
    return find_outcomes(data.passages, predictions, [set(types) or None] * len(predictions))


def _with_min_score(outcomes: Sequence[Outcome], min_score: float) -> list[Outcome]:
    return [outcome.with_min_score(min_score) for outcome in outcomes]


def _linking(
    gold: AnnotatedFile,
    tagger: Recognizer | Predicted,
    found: Sequence[Prediction],
    options: EvaluationOptions,
) -> Scores:
    """Returns the scores of linking under their key, if both sides have ids."""
    steps = tagger.steps if isinstance(tagger, Recognizer) else ()
    linker = next((step for step in steps if isinstance(step, Linker)), None)
    entities = [
        [each for each in prediction.entities if each.score >= options.min_score] for prediction in found
    ]
    is_linked = linker or any(each.concept for own in entities for each in own)
    if not is_linked or not any(passage.concepts for passage in gold.passages):
        return {}
    return {"linking": score_links(gold.documents, entities, linker, options.types)}


def _threshold(curve: Sequence[OperatingPoint], precision: float) -> Scores | None:
    point = choose_threshold(curve, precision)
    if point is None:
        log.warning(why_no_threshold(curve, precision))
        return None
    return point._asdict()


@explain_missing_extra()
def evaluate_tagger(
    data: Path,
    model: Path | None = None,
    *,
    predicted: Path | None = None,
    predictions: Path | None = None,
    html: Path | None = None,
    train: Path | None = None,
    **flags: Any,
) -> dict[str, Any]:
    """Scores a tagger on an annotated file. Returns precision, recall and F1 by entity, and what lies behind.

    Keyword arguments are the flags of `maskmill-train ner-eval`, with underscores.

        print(evaluate_tagger("test.conll", "ner/model", precision=0.9)["threshold"])
    """
    options, redaction, reading = from_keywords(flags, EvaluationOptions, RedactionOptions, AnnotationOptions)
    data = os.fspath(data)
    if bool(model) == bool(predicted):
        raise InputError("Give either --model, a tagger, or --predicted, another system's annotations.")
    if predicted and (redaction.patterns or redaction.has_threshold):
        raise InputError(
            "--predicted is scored as it is. Leave out --patterns, --recall and --min-probability."
        )
    patterns = [Patterns.load(redaction.patterns)] if redaction.patterns else []
    model = os.fspath(model or predicted or "")
    train = os.fspath(train) if train else None
    predictions = os.fspath(predictions) if predictions else None
    html = os.fspath(html) if html else None
    inputs = [data, train, model, options.against]
    check_output_file(predictions, "--predictions", inputs)
    check_output_file(html, "--html", [*inputs, predictions])

    all_spans = read_gold(data, reading)
    chosen_types = options.types
    options = replace(options, types=options.types or tuple(all_spans.covers or ()))
    flat_spans = all_spans.flat()
    is_annotations = {options.against: holds_annotations(options.against)} if options.against else {}
    is_annotations[model] = bool(predicted)
    taggers = {
        name: Predicted.read(name, all_spans, reading) if is_read else _load_tagger(name, options, reading)
        for name, is_read in is_annotations.items()
    }
    types_by_source = {name: tagger.types for name, tagger in taggers.items()}
    if not redaction.is_asked_for:  # A mask of any type covers a span.
        refuse_lookalikes({data: list(all_spans.types)} | types_by_source, reading.renaming)
    if isinstance(tagger := taggers[model], Recognizer):
        taggers[model] = replace(tagger, annotators=[*patterns, *tagger.annotators])
    has_scores = _check_scores(taggers[model], model, options)
    finds_nested = any(map(_finds_nested, taggers.values()))
    gold = all_spans if finds_nested else flat_spans
    _check_types(gold, taggers, options.types)
    warn_of_dropped(gold)
    seen = _check_for_leaks(gold, model, train, reading) if train or not predicted else None
    if options.against and not is_annotations[options.against]:
        _check_for_leaks(gold, options.against, None, reading)

    found = {name: list(tagger.predict(gold.documents)) for name, tagger in taggers.items()}
    clusters = Clusters(gold.passages, [len(document) for document in gold.documents])
    unfiltered = _outcomes(gold, found[model], options.types)
    outcomes = _with_min_score(unfiltered, options.min_score)
    scores = score_outcomes(outcomes, clusters, seen) | {"dropped": gold.dropped}
    scores |= _linking(gold, taggers[model], found[model], options)
    if isinstance(system := taggers[model], Predicted):
        scores["unannotated"] = system.unannotated
    if not has_scores:
        del scores["calibration_error"]
    if flat_spans.dropped != all_spans.dropped:
        on_all_spans = _with_min_score(_outcomes(all_spans, found[model], options.types), options.min_score)
        scores |= by_depth(judge(on_all_spans, clusters))
    if options.against:
        other = _with_min_score(_outcomes(gold, found[options.against], options.types), options.min_score)
        scores |= compare(judge(outcomes, clusters), judge(other, clusters))
    curve = precision_recall_curve(judge(unfiltered, clusters))
    if options.precision:
        scores["threshold"] = _threshold(curve, options.precision)
    leaks: list[Leak] = []
    if redaction.is_asked_for:
        scores["redaction"], leaks = score_redaction(
            all_spans, taggers[model], redaction, chosen_types, reading.renaming
        )

    if predictions:
        write_predictions(predictions, outcomes, None if finds_nested else gold.scheme, model)
    if html:
        page = mistakes_page(model, all_spans, outcomes, scores, curve, options.min_score, leaks)
        write_output_file(html, "--html", page.encode())
    return scores
