"""`ner-eval`: scores, and the files that show what lies behind them."""

import json
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.tags import split_tag, tags_of
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.imports import naming_extras
from maskmill.base.options import Path, from_keywords
from maskmill.base.terminal import log
from maskmill.ner.predictor import Prediction
from trainer.ner.digest import TrainingDigest
from trainer.ner.mistakes import find_mistakes
from trainer.ner.mistakes_page import mistakes_page
from trainer.ner.scoring import score_predictions
from trainer.ner.tagger import load_predictor

_CONTROLS = {code: ascii(chr(code))[1:-1] for code in [*range(32), *range(127, 160), 0x2028, 0x2029]}


def _as_conll(data: AnnotatedFile, predictions: Sequence[Prediction]) -> Iterator[str]:
    for passage, prediction in zip(data.passages, predictions, strict=True):
        sides = passage.spans, [entity.span for entity in prediction.entities]
        tags = (tags_of(passage.in_words(spans), len(passage.words), data.scheme or "") for spans in sides)
        for word, gold, predicted in zip(passage.words, *tags, strict=True):
            yield "\t".join(cell.translate(_CONTROLS) for cell in (word, gold, predicted)) + "\n"
        yield "\n"


def _as_json_lines(data: AnnotatedFile, predictions: Sequence[Prediction]) -> Iterator[str]:
    for passage, prediction in zip(data.passages, predictions, strict=True):
        row = {
            "text": passage.text,
            "entities": list(map(asdict, prediction.entities)),
            "gold": [span._asdict() for span in passage.spans],
        }
        yield json.dumps(row, ensure_ascii=False) + "\n"


def evaluate(
    model: str,
    data: AnnotatedFile,
    train: AnnotatedFile | None,
    predictions_path: str | None,
    html_path: str | None,
) -> dict[str, Any]:
    predictor = load_predictor(model)
    if unknown := set(data.types) - {split_tag(label)[1] for label in predictor.settings.labels}:
        log.warning(f"{model} doesn't know {', '.join(sorted(unknown))}, so those entities count as missed.")
    if digest := TrainingDigest.of(train) if train else TrainingDigest.load(model):
        digest.warn_of_leaks(data)
    predictions = list(predictor.predict(data.documents))
    scores = score_predictions(data.passages, predictions, digest)
    if predictions_path:
        lines = (_as_conll if data.scheme else _as_json_lines)(data, predictions)
        storage.write_bytes(predictions_path, "".join(lines).encode(errors="backslashreplace"))
    if html_path:
        mistakes = [m for pair in zip(data.passages, predictions, strict=True) for m in find_mistakes(*pair)]
        storage.write_bytes(html_path, mistakes_page(model, data.path, scores, mistakes).encode())
    return scores


@naming_extras()
def evaluate_tagger(
    data: Path,
    model: Path,
    *,
    predictions: Path | None = None,
    html: Path | None = None,
    train: Path | None = None,
    **flags: Any,
) -> dict[str, Any]:
    """A tagger's precision, recall and F1 by entity, and what kind its mistakes are.

    Keyword arguments are the flags of `maskmill-train ner-eval`, with underscores.

        print(evaluate_tagger("test.conll", "ner/model")["f1"])
    """
    (reading,) = from_keywords(flags, AnnotationOptions)
    predictions, html = (os.fspath(path) if path else None for path in (predictions, html))
    taken = [os.path.realpath(path) for path in (data, train) if path]
    for flag, path in (("--predictions", predictions), ("--html", html)):
        if path and (os.path.realpath(path) in taken or os.path.isdir(path)):
            raise InputError(f"{flag} would replace {path}. Name another file.")
        taken += [os.path.realpath(path)] if path else []
    tagged = read_annotations(os.fspath(data), reading)
    trained_on = read_annotations(os.fspath(train), reading) if train else None
    return evaluate(os.fspath(model), tagged, trained_on, predictions, html)
