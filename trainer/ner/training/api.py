"""`ner-train` as a function. Keras is loaded only once the files have been read."""

import os
from dataclasses import replace
from typing import Any

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.base.imports import explain_missing_extra
from maskmill.base.options import Path, Paths, as_paths, from_keywords
from maskmill.terms.files import read_terms
from maskmill.tokenizer.files import load_tokenizer
from trainer.backends import find_devices
from trainer.backends.options import HardwareOptions
from trainer.ner.data.dev_text import sentences_however_split
from trainer.ner.data.reading import read_training_data
from trainer.ner.training.options import ExtraInputs, NerOptions
from trainer.training.options import TrainingOptions

TRAIN_OPTIONS = NerOptions, ExtraInputs, AnnotationOptions, TrainingOptions, HardwareOptions


@explain_missing_extra()
def train_tagger(
    train: Paths,
    model: Path,
    output: Path | None = None,
    *,
    dev: Path | None = None,
    tokenizer: Path | None = None,
    **flags: Any,
) -> dict[str, Any]:
    """Fine-tune a tagger, or resume the run in `output`. Returns the kept model's scores on `dev`.

    `train` is one or more annotated files and folders from `label_corpus`. Without `dev`, some documents of
    each file are held out. Keyword arguments are the flags of `maskmill-train ner-train`, with underscores.

        print(train_tagger("train.conll", "run/model", "ner", dev="dev.conll")["f1"])
    """
    options, extra, reading, training, hardware = from_keywords(flags, *TRAIN_OPTIONS)
    dev = os.fspath(dev) if dev else None
    data = read_training_data(as_paths(train), extra.partial, dev, extra.covers, reading, extra.noisy)
    test = [passage for path in extra.decontaminate for passage in read_annotations(path, reading).passages]
    data = replace(data, test_text=sentences_however_split(test))
    terms = read_terms(extra.terms, reading.encoding, extra, reading.renaming) if extra.terms else None
    devices = find_devices(hardware)
    from trainer.models.folder import new_or_stored_model
    from trainer.ner.training.fine_tuning import fine_tune
    from trainer.training.run import Run
    from trainer.training.run_folders import RunFolders

    folders = RunFolders.find(os.fspath(output or ""))
    stored = new_or_stored_model(
        os.fspath(model), load_tokenizer(os.fspath(tokenizer)) if tokenizer else None
    )
    sources = {
        "train": " ".join(f"{each.path} ({each.provenance.describe()})" for each in data.sources),
        "dev": dev or "held out from train",
        **stored.sources(),
    }
    return fine_tune(stored, data, terms, options, Run(folders, devices, training, sources))
