"""`ner-review` as a function."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from maskmill.annotations.annotated_file import AnnotatedFile, warn_of_dropped
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.provenance import short_name
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.renaming import Renaming, refuse_lookalikes
from maskmill.annotations.task_files import LabellingTask, check_task_file, label_config, write_tasks
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.imports import explain_missing_extra
from maskmill.base.options import Options, Path, Paths, as_paths, flag, from_keywords, option
from maskmill.base.terminal import log
from maskmill.tagging.export_index import is_export
from trainer.backends import find_devices
from trainer.backends.options import HardwareOptions
from trainer.ner.data.corrections import Corrections
from trainer.ner.data.seen_text import SeenText
from trainer.ner.tagger import load_recognizer
from trainer.ner.training.options import NerOptions
from trainer.training.options import TrainingOptions

if TYPE_CHECKING:
    from trainer.models.folder import StoredModel
    from trainer.ner.curation.suspects import ReviewPredictions, Suspect

_SEEN_SHARE = 0.1  # A tagger that was trained on more of a file's sentences would only repeat its labels.


@dataclass(frozen=True)
class ReviewOptions(Options):
    folds: int = option(5, "folds of the cross-validation", at_least=2)
    count: int = option(100, "suspects to write", at_least=1)


REVIEW_OPTIONS = ReviewOptions, AnnotationOptions, NerOptions, TrainingOptions, HardwareOptions


def _check_flags(options: NerOptions, hardware: HardwareOptions) -> None:
    """Refuse the flags of `ner-train` that mean nothing in a review."""
    if options.weights:
        raise InputError("A review reads one file, so there is nothing for --weights to weigh. Leave it out.")
    for name in ("checkpoint_every", "keep_checkpoints"):
        if getattr(hardware, name) != getattr(HardwareOptions, name):
            raise InputError(f"A review writes no checkpoints. Leave out {flag(name)}.")


def _predictions_of(model: str, data: AnnotatedFile, renaming: Renaming) -> "ReviewPredictions":
    """Returns what a tagger that never saw the file makes of it."""
    from trainer.ner.curation.suspects import ReviewPredictions

    predictor = load_recognizer(model).predictor
    types = renaming.types(predictor.types)
    refuse_lookalikes({data.path: data.types, model: types}, renaming)
    if unknown := sorted(data.types.keys() - set(types)):
        raise InputError(
            f"The tagger doesn't know {', '.join(unknown)}, so it can't judge {data.path}. Give an "
            "encoder as --model, or add --fresh-head, and the file is cross-validated."
        )
    text = predictor.tokenize(data.documents)
    decoded = predictor.decode(text)
    spans = decoded.spans.to_spans(predictor.types)
    return ReviewPredictions(text, predictor.settings, spans, decoded.marginals, renaming)


def _original_encoder(tagger: "StoredModel") -> "StoredModel":
    """Returns the model that a tagger's run started from, as its own encoder has learnt the labels."""
    from trainer.models.folder import new_or_stored_model
    from trainer.training.run_folders import started_from

    if source := started_from(storage.absolute(tagger.source)):
        log.info(f"{tagger.source} was trained on this file, so the folds start from {source}, as it did.")
        try:
            return new_or_stored_model(source, tagger.tokenizer)
        except InputError as error:
            log.warning(str(error))
    log.warning(
        f"The encoder of {tagger.source} has learnt these labels, and will hide some mistakes. For better "
        "suspects, give as --model the encoder that it started from."
    )
    return tagger


def _find_predictions(
    model: str,
    data: AnnotatedFile,
    renaming: Renaming,
    folds: int,
    options: NerOptions,
    training: TrainingOptions,
    hardware: HardwareOptions,
) -> "ReviewPredictions":
    seen = SeenText.load(model)
    has_seen_file = seen is not None and seen.share_seen(data) > _SEEN_SHARE
    if is_export(model) and (has_seen_file or options.fresh_head):
        raise InputError(
            f"{model} is an export, which can't be cross-validated, and a tagger can't judge the "
            "labels that it learnt. Give the run or the encoder that it was made from."
        )
    devices = find_devices(hardware)
    from trainer.models.folder import read_model
    from trainer.ner.curation.cross_validation import cross_validate
    from trainer.ner.model.stored_tagger import is_tagger

    stored = None if is_export(model) else read_model(model)
    if stored is None or (is_tagger(stored) and not has_seen_file and not options.fresh_head):
        if seen is None:
            log.warning(
                f"Whether {model} was trained on {data.path} can't be checked, as only a run's folder "
                "records that. If it was, it will repeat the file's mistakes: give its run as --model."
            )
        return _predictions_of(model, data, renaming)
    encoder = _original_encoder(stored) if has_seen_file else stored
    return cross_validate(encoder, data, folds, options, training, devices)


def _task(suspect: "Suspect", path: str, types: list[str]) -> LabellingTask:
    id = suspect.place if suspect.id is None else suspect.id
    about = {"id": id, "start": suspect.start, "covers": types, "corrects": short_name(path)}
    return LabellingTask(suspect.text, suspect.suggested, about, suspect.given)


def _read_corrected(paths: Sequence[str], reading: AnnotationOptions) -> tuple[AnnotatedFile, set[str]]:
    """Returns the first file with the corrections of the others in place, and the corrected sentences."""
    data, *reviews = (read_annotations(path, reading) for path in paths)
    if not data.types:
        raise InputError(f"{data.path} has no entities. Check it with `maskmill-train ner-check`.")
    corrected = set()
    for review in reviews:
        if not (sentences := {passage.text for passage in review.passages if passage.is_correction}):
            raise InputError(
                f"{review.path} has no corrections. Give --data one file to review, and after it only what "
                "came back from its earlier reviews."
            )
        corrected |= sentences
    return Corrections(reviews).apply(data), corrected


@explain_missing_extra()
def review_labels(data: Paths, model: Path, output: Path, **flags: Any) -> dict[str, Any]:
    """Find the sentences whose labels are most likely wrong, and write them for a labelling tool.

    `data` is a file, and after it any corrections from earlier reviews of it.
    Keyword arguments are the flags of `maskmill-train ner-review`, with underscores.

        for suspect in review_labels("train.conll", "ner", "review.json")["suspects"]:
            print(suspect["place"], suspect["text"])
    """
    review, reading, options, training, hardware = from_keywords(flags, *REVIEW_OPTIONS)
    _check_flags(options, hardware)
    model = os.fspath(model)
    output = os.fspath(output)
    check_task_file(output, [*as_paths(data), model])
    annotations, corrected = _read_corrected(as_paths(data), reading)

    predicted = _find_predictions(
        model, annotations, reading.renaming, review.folds, options, training, hardware
    )
    from trainer.ner.curation.suspects import find_suspects

    judged = annotations if predicted.settings.finds_nested else annotations.flat()
    warn_of_dropped(judged)
    suspects = [each for each in find_suspects(judged.passages, predicted) if each.text not in corrected]
    suspects = suspects[: review.count]
    types = sorted(annotations.covers or annotations.types)
    write_tasks(output, [_task(each, annotations.path, types) for each in suspects], short_name(model))
    return {
        "suspects": [each.to_dict() for each in suspects],
        "label_config": label_config(types),
    }
