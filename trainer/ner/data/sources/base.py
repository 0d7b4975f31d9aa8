"""The interface of a source of labels, and of the stream of examples that it gives."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Documents, Passage
from maskmill.tagging.settings import Crossings
from trainer.ner.data.dev_text import Sentences, sentences_of
from trainer.ner.data.examples import Examples, Student
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.seen_text import SeenText


class ExampleStream(ABC):
    """An endless series of examples. It repeats its data, in an order that a seed fixes."""

    size: int  # The number of examples in one pass.
    longest_window: int  # In tokens, the special ones included.
    most_words: int  # In one example.
    document_counts: np.ndarray  # (vocabulary,): the number of documents that each token occurs in
    seen: SeenText
    is_in_memory = True

    @abstractmethod
    def draws(self, count: int, first_draw: int) -> Iterator[list[Examples]]:
        """Yields the series `count` examples at a time, after skipping `first_draw` such draws."""


@dataclass(frozen=True)
class Source(ABC):
    """One path of --train, --partial or --noisy."""

    path: str
    provenance: Provenance
    annotations: AnnotatedFile | None  # Its text and spans, if they are in memory.
    weight: float | None = field(default=None, kw_only=True)  # From --weights.

    is_tagged_by_word: ClassVar[bool] = False  # Whether it is already split into words, each with one tag.

    @classmethod
    @abstractmethod
    def read(cls, path: str, is_partial: bool, options: AnnotationOptions) -> Self | None:
        """Returns the source at `path`, or None if that is of another kind."""

    @abstractmethod
    def fingerprint(self) -> str:
        """Tells whether a resumed run was given the same data, even if it has moved."""

    @property
    def labelled_types(self) -> frozenset[str]:
        """The types that it has labels of."""
        return self.provenance.types

    def by_labeller(self) -> list[Self]:
        """Returns the part that people labelled, and the part that a model did, as far as there are any."""
        return [self]

    @abstractmethod
    def without(self, dev: Sentences) -> Self | None:
        """Returns the source without these sentences, or None if it has no others."""

    @abstractmethod
    def sample(self) -> Documents:
        """Returns documents that a later run can rehearse on."""

    @abstractmethod
    def stream(self, student: Student, seed: int) -> ExampleStream: ...

    def texts(self) -> Iterator[str]:
        """Yields the text of each document that is trained on."""
        for document in self.annotations.documents if self.annotations else ():
            yield "\n\n".join(passage.text for passage in document)

    def crossings(self) -> Crossings:
        """Returns the breaks that its entities cross, if it knows them without its `annotations`."""
        return {}

    def validation_passages(self) -> list[Passage]:
        """Returns model-labelled text that is not trained on, for measuring agreement."""
        return []


def files_of(sources: Iterable[Source]) -> list[AnnotatedFile]:
    """Returns the annotations of those sources that are in memory."""
    return [source.annotations for source in sources if source.annotations]


def sentences_in(sources: Iterable[Source]) -> Sentences:
    """Returns the sentences of those sources that are in memory."""
    return sentences_of(passage for file in files_of(sources) for passage in file.passages)
