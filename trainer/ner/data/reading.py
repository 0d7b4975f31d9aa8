"""Reading the files and corpora that the flags of `ner-train` name."""

from collections.abc import Sequence
from dataclasses import replace

from maskmill.annotations.gold import read_gold
from maskmill.annotations.options import AnnotationOptions
from maskmill.base.errors import InputError
from maskmill.base.storage import real_path
from trainer.ner.data.covers import parse_covers
from trainer.ner.data.sources import read_source
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.sources.base import files_of
from trainer.ner.data.training_data import TrainingData


def _is_among(path: str, paths: Sequence[str]) -> bool:
    return real_path(path) in map(real_path, paths)


def read_training_data(
    train: Sequence[str],
    partial: Sequence[str],
    dev: str | None,
    covers: Sequence[str],
    options: AnnotationOptions,
    noisy: Sequence[str] = (),
) -> TrainingData:
    """Reads the sources in the order given. A file that several flags name is one source."""
    paths = list(train)
    for path in [*partial, *noisy]:
        if not _is_among(path, paths):
            paths.append(path)
    if not paths:
        raise InputError("Give --train: an annotated file, or a folder that `maskmill-data label` wrote.")
    sources = []
    for path in paths:
        source = read_source(path, _is_among(path, partial), options)
        if _is_among(path, noisy):
            source = replace(source, provenance=replace(source.provenance, by_people=False))
        sources.append(source)
    dev_sources = [AnnotatedSource.of(read_gold(dev, options))] if dev else []
    if dev and not dev_sources[0].labelled_types:
        raise InputError(f"{dev} has no entities. Check it with `maskmill-train ner-check`.")
    annotated = [file.path for file in files_of([*sources, *dev_sources])]
    return TrainingData(sources, dev_sources, parse_covers(covers, annotated), options.renaming)
