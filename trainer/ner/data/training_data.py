"""Reading all that `ner-train` learns from and is scored on."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from maskmill.annotations.annotated_file import AnnotatedFile, warn_of_dropped
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.finished_parts import refuse_unfinished
from maskmill.labelling.corpus import LabelledCorpus, is_labelled_corpus
from trainer.ner.data.holdout import hold_out


@dataclass(frozen=True)
class TrainingInput:
    """One path of --train or --partial."""

    content: AnnotatedFile | LabelledCorpus
    is_partial: bool = False

    @property
    def path(self) -> str:
        return self.content.path if isinstance(self.content, AnnotatedFile) else self.content.folder

    @property
    def types(self) -> list[str]:
        return list(
            self.content.types if isinstance(self.content, AnnotatedFile) else self.content.manifest.types
        )

    def describe(self) -> str:
        """Says which types it labels, and how."""
        if isinstance(self.content, AnnotatedFile):
            return f"{'partial ' if self.is_partial else ''}labels for {', '.join(self.types)}"
        manifest = self.content.manifest
        kinds = {"a teacher": manifest.teacher_types, "a term list": manifest.term_types}
        return "model-labelled " + " and ".join(
            f"by {by} for {', '.join(of)}" for by, of in kinds.items() if of
        )


@dataclass(frozen=True)
class TrainingData:
    inputs: Sequence[TrainingInput]
    dev: Sequence[AnnotatedFile] = ()

    @property
    def files(self) -> list[AnnotatedFile]:
        return [each.content for each in self.inputs if isinstance(each.content, AnnotatedFile)]

    @property
    def corpora(self) -> list[LabelledCorpus]:
        return [each.content for each in self.inputs if isinstance(each.content, LabelledCorpus)]

    @property
    def types(self) -> set[str]:
        return {type for each in self.inputs for type in each.types}

    def flat(self) -> "TrainingData":
        """Returns the data without the spans that one tag for each word can't express."""
        inputs = [
            replace(each, content=each.content.flat()) if isinstance(each.content, AnnotatedFile) else each
            for each in self.inputs
        ]
        return TrainingData(inputs, [data.flat() for data in self.dev])

    def report_dropped(self) -> dict[str, int]:
        """Warns of each file's dropped spans. Returns their number in the training files, by reason."""
        for data in [*self.files, *self.dev]:
            warn_of_dropped(data)
        return dict(sum((Counter(data.dropped) for data in self.files), Counter[str]()))

    def with_held_out_dev(self) -> "TrainingData":
        """Returns the data with a part of each completely labelled file moved to the dev set."""
        inputs = []
        dev = []
        for each in self.inputs:
            if isinstance(each.content, AnnotatedFile) and not each.is_partial:
                if split := hold_out(each.content):
                    each = replace(each, content=split[0])
                    dev.append(split[1])
                elif len(self.inputs) == 1:
                    raise InputError(
                        f"{each.path} is too small to hold out a dev set from. Give --dev, or add documents."
                    )
            inputs.append(each)
        return TrainingData(inputs, dev)

    def check_dev_types(self, known_types: Sequence[str]) -> None:
        for data in self.dev:
            for type in data.types:
                if type not in known_types:
                    paths = " and ".join(each.path for each in self.inputs)
                    raise InputError(
                        f"{data.path}, {data.first_uses[type]} is of a type that is not in {paths}. "
                        "Fix it, or add examples of it to the training data."
                    )


def _read_file(path: str, options: AnnotationOptions) -> AnnotatedFile:
    data = read_annotations(path, options)
    if not data.types:
        raise InputError(f"{path} has no entities. Check it with `maskmill-train ner-check`.")
    return data


def _read_input(path: str, is_partial: bool, options: AnnotationOptions) -> TrainingInput:
    if not is_labelled_corpus(path):
        refuse_unfinished(path)
        return TrainingInput(_read_file(path, options), is_partial)
    if is_partial:
        raise InputError(
            f"{path} is a labelled corpus, which says itself what is partial. Give it as --train."
        )
    corpus = LabelledCorpus.open(path)
    if not corpus.manifest.records("train"):
        raise InputError(f"{path} has no sentences to train on. Label more text.")
    return TrainingInput(corpus)


def read_training_data(
    train: Sequence[str], partial: Sequence[str], dev: str | None, options: AnnotationOptions
) -> TrainingData:
    """Reads the sources in the order given. A file in both `train` and `partial` is one partial source."""
    partial_paths = {storage.absolute(path): path for path in partial}
    train_paths = {storage.absolute(path) for path in train}
    paths = [*train, *(path for absolute, path in partial_paths.items() if absolute not in train_paths)]
    if not paths:
        raise InputError("Give --train: an annotated file, or a folder that `maskmill-data label` wrote.")
    inputs = [_read_input(path, storage.absolute(path) in partial_paths, options) for path in paths]
    return TrainingData(inputs, [_read_file(dev, options)] if dev else [])
