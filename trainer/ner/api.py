"""`ner-train` and `ner-eval` as functions. Keras is loaded only once the files have been read."""

import os
from typing import Any

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.base.errors import InputError
from maskmill.base.imports import naming_extras
from maskmill.base.options import Path, from_keywords
from trainer.backends import find_devices
from trainer.backends.options import HardwareOptions
from trainer.ner.evaluation import evaluate
from trainer.ner.holdout import check_labels, hold_out
from trainer.ner.options import NerOptions
from trainer.training.options import TrainingOptions

TRAIN_OPTIONS = NerOptions, AnnotationOptions, TrainingOptions, HardwareOptions
_MOST_CRF_TYPES = 200  # Decoding a word takes time in the square of this.


@naming_extras()
def train_tagger(
    train: Path,
    model: Path,
    output: Path | None = None,
    *,
    dev: Path | None = None,
    tokenizer: Path | None = None,
    **flags: Any,
) -> dict[str, Any]:
    """Fine-tune a tagger, or resume the run in `output`. Gives the best epoch's scores on `dev`.

    Without `dev`, some documents of `train` are held out.
    Keyword arguments are the flags of `maskmill-train ner-train`, with underscores.

        print(train_tagger("train.conll", "run/model", "ner", dev="dev.conll")["f1"])
    """
    options, reading, training, hardware = from_keywords(flags, *TRAIN_OPTIONS)
    data = read_annotations(os.fspath(train), reading)
    if len(data.types) > _MOST_CRF_TYPES and not options.no_crf:
        raise InputError(
            f"{data.path} has {len(data.types):,} entity types, and the CRF's limit is {_MOST_CRF_TYPES}. "
            "Check the types with `maskmill-train ner-check`, and merge some or use --no-crf."
        )
    data, held_out = (data, read_annotations(os.fspath(dev), reading)) if dev else hold_out(data)
    check_labels(data, held_out)
    devices = find_devices(hardware)
    from maskmill.tokenizer.files import load_tokenizer
    from trainer.models.folder import new_or_stored_model
    from trainer.ner.fine_tuning import fine_tune
    from trainer.training.run import Run
    from trainer.training.run_folders import RunFolders

    folders = RunFolders.find(os.fspath(output or ""))
    stored = new_or_stored_model(
        os.fspath(model), load_tokenizer(os.fspath(tokenizer)) if tokenizer else None
    )
    sources = {"train": data.path, "dev": held_out.path if dev else "held out from train", **stored.sources()}
    return fine_tune(stored, data, held_out, options, Run(folders, devices, training, sources))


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
