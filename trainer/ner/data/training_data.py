"""Reading all that `ner-train` learns from and is scored on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from maskmill.annotations.annotated_file import AnnotatedFile, warn_of_dropped
from maskmill.annotations.options import AnnotationOptions
from maskmill.base import storage
from maskmill.base.errors import InputError
from trainer.ner.data.holdout import hold_out
from trainer.ner.data.sources import read_source
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.sources.base import Source


@dataclass(frozen=True)
class TrainingData:
    sources: Sequence[Source]
    dev: Sequence[AnnotatedFile] = ()

    @property
    def files(self) -> list[AnnotatedFile]:
        """The training annotations that are in memory."""
        return [source.annotations for source in self.sources if source.annotations]

    @property
    def types(self) -> set[str]:
        return {type for source in self.sources for type in source.provenance.types}

    def flat(self) -> "TrainingData":
        """Returns the data without the spans that one tag for each word can't express."""
        sources = [
            replace(each, annotations=each.annotations and each.annotations.flat()) for each in self.sources
        ]
        return TrainingData(sources, [data.flat() for data in self.dev])

    def report_dropped(self) -> dict[str, int]:
        """Warns of each file's dropped spans. Returns their number in the training files, by reason."""
        for data in [*self.files, *self.dev]:
            warn_of_dropped(data)
        return dict(sum((Counter(data.dropped) for data in self.files), Counter[str]()))

    def with_held_out_dev(self) -> "TrainingData":
        """Returns the data with a part of each gold file moved to the dev set."""
        sources = []
        dev = []
        for source in self.sources:
            if source.provenance.is_gold and source.annotations and (split := hold_out(source.annotations)):
                source = replace(source, annotations=split[0])
                dev.append(split[1])
            sources.append(source)
        return TrainingData(sources, dev)

    def check_dev(self, known_types: Sequence[str]) -> None:
        """Refuses a dev set with a type that is not learnt, or a lone gold file that gave no dev set."""
        source, *others = self.sources
        if source.provenance.is_gold and not (others or self.dev):
            raise InputError(
                f"{source.path} is too small to hold out a dev set from. Give --dev, or add documents."
            )
        for data in self.dev:
            for type in data.types:
                if type not in known_types:
                    paths = " and ".join(source.path for source in self.sources)
                    raise InputError(
                        f"{data.path}, {data.first_uses[type]} is of a type that is not in {paths}. "
                        "Fix it, or add examples of it to the training data."
                    )


def read_training_data(
    train: Sequence[str], partial: Sequence[str], dev: str | None, options: AnnotationOptions
) -> TrainingData:
    """Reads the sources in the order given. A file in both `train` and `partial` is one partial source."""
    partial_paths = {storage.absolute(path): path for path in partial}
    train_paths = {storage.absolute(path) for path in train}
    paths = [*train, *(path for absolute, path in partial_paths.items() if absolute not in train_paths)]
    if not paths:
        raise InputError("Give --train: an annotated file, or a folder that `maskmill-data label` wrote.")
    sources = [read_source(path, storage.absolute(path) in partial_paths, options) for path in paths]
    return TrainingData(sources, [AnnotatedSource.read(dev, False, options).annotations] if dev else [])
