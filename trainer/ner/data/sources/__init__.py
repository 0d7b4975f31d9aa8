"""The kinds of source that `ner-train` learns from, a file for each."""

from maskmill.annotations.options import AnnotationOptions
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.sources.base import Source
from trainer.ner.data.sources.labelled import LabelledSource

SOURCE_KINDS: list[type[Source]] = [LabelledSource, AnnotatedSource]  # The last takes any path.


def read_source(path: str, is_partial: bool, options: AnnotationOptions) -> Source:
    attempts = (kind.read(path, is_partial, options) for kind in SOURCE_KINDS)
    return next(source for source in attempts if source)
