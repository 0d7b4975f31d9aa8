"""`ner-train` and `ner-eval` as functions. Keras is loaded only once the files have been read."""

import os
from typing import Any

from pipeline.base.imports import naming_extras
from pipeline.base.options import Path, from_keywords
from trainer.backends import find_devices, load_keras
from trainer.backends.options import HardwareOptions
from trainer.ner.conll import check_labels, read_tagged
from trainer.ner.options import ConllOptions, NerOptions
from trainer.training.options import TrainingOptions

TRAIN_OPTIONS = NerOptions, ConllOptions, TrainingOptions, HardwareOptions


@naming_extras()
def train_tagger(
    train: Path,
    model: Path,
    output: Path | None = None,
    *,
    dev: Path,
    tokenizer: Path | None = None,
    **flags: Any,
) -> dict[str, Any]:
    """Fine-tune a tagger, or resume the run in `output`. Gives the best epoch's scores on `dev`.

    Keyword arguments are the flags of `maskmill-train ner-train`, with underscores.

        print(train_tagger("train.conll", "run/model", "ner", dev="dev.conll")["f1"])
    """
    options, reading, training, hardware = from_keywords(flags, *TRAIN_OPTIONS)
    data, held_out = (read_tagged(os.fspath(path), reading) for path in (train, dev))
    check_labels(data, held_out)
    devices = find_devices(hardware)
    from pipeline.tokenizer.files import load_tokenizer
    from trainer.models.folder import new_or_stored_model
    from trainer.ner.jobs import fine_tune
    from trainer.training.run import Run
    from trainer.training.run_folders import RunFolders

    folders = RunFolders.find(os.fspath(output or ""))
    stored = new_or_stored_model(
        os.fspath(model), load_tokenizer(os.fspath(tokenizer)) if tokenizer else None
    )
    sources = {"train": data.path, "dev": held_out.path, **stored.sources()}
    return fine_tune(stored, data, held_out, options, Run(folders, devices, training, sources))


@naming_extras()
def evaluate_tagger(
    data: Path, model: Path, *, predictions: Path | None = None, **flags: Any
) -> dict[str, Any]:
    """A tagger's precision, recall and F1 by entity.

    Keyword arguments are the flags of `maskmill-train ner-eval`, with underscores.

        print(evaluate_tagger("test.conll", "ner/model")["f1"])
    """
    (reading,) = from_keywords(flags, ConllOptions)
    tagged = read_tagged(os.fspath(data), reading)
    load_keras()
    from trainer.ner.jobs import evaluate

    return evaluate(os.fspath(model), tagged, os.fspath(predictions) if predictions else None)
