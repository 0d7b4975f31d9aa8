"""An annotation file as a source. It is held in memory."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.base.errors import InputError
from maskmill.outputs.folder import refuse_unfinished
from maskmill.sampling.random_stream import RandomStream
from trainer.ner.data.examples import Examples, Student
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.rare_tokens import count_in_file
from trainer.ner.data.seen_text import SeenText
from trainer.ner.data.sources.base import ExampleStream, Source
from trainer.ner.data.supervision import from_annotations

_ORDER_STREAM = 2  # Tells this random stream from batching's.


class ShuffledExamples(ExampleStream):
    """Examples in memory, in a new order on each pass."""

    def __init__(self, examples: Examples, document_counts: np.ndarray, seen: SeenText, seed: int) -> None:
        self.examples = examples
        self.document_counts = document_counts
        self.seen = seen
        self._seed = seed
        self.size = len(examples)
        self.longest_window = int(examples.windows.lengths.max())
        self.most_words = int(examples.windows.word_counts.max())

    def draws(self, count: int, first_draw: int) -> Iterator[list[Examples]]:
        for start in itertools.count(first_draw * count, count):
            passes = range(start // self.size, (start + count - 1) // self.size + 1)
            yield [self._part_of_pass(number, start, start + count) for number in passes]

    def _part_of_pass(self, number: int, start: int, end: int) -> Examples:
        """Returns those examples of one pass that lie between these positions in the series."""
        order = RandomStream(self._seed, number, _ORDER_STREAM).permutation(self.size)
        pass_start = number * self.size
        return self.examples.take(np.sort(order[max(0, start - pass_start) : end - pass_start]))


@dataclass(frozen=True)
class AnnotatedSource(Source):
    annotations: AnnotatedFile

    @classmethod
    def read(cls, path: str, is_partial: bool, options: AnnotationOptions) -> Self:
        refuse_unfinished(path)
        return cls.of(read_annotations(path, options), is_partial)

    @classmethod
    def of(cls, data: AnnotatedFile, is_partial: bool = False) -> Self:
        types = frozenset(data.types)
        if not types:
            raise InputError(f"{data.path} has no entities. Check it with `maskmill-train ner-check`.")
        return cls(data.path, Provenance(partial=types) if is_partial else Provenance(complete=types), data)

    def fingerprint(self) -> str:
        return self.annotations.fingerprint()

    def stream(self, student: Student, seed: int) -> ShuffledExamples:
        types = student.model.settings.types
        text = student.tokenize(self.annotations)
        known = from_annotations(self.annotations.passages, text, types, self.provenance.miss_rates(types))
        counts = count_in_file(self.annotations, text, len(student.model.tokenizer.pieces))
        return ShuffledExamples(student.examples(known), counts, SeenText.of(self.annotations), seed)
