"""An annotation file as a source. It is held in memory."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.gold import rows_by
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Documents
from maskmill.annotations.reading import read_annotations
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.outputs.folder import refuse_unfinished
from maskmill.sampling.random_stream import RandomStream
from trainer.ner.data.covers import unknown_coverage
from trainer.ner.data.dev_text import Sentences, documents_of, sentences_of, without_sentences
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
        if is_partial and not types:
            raise InputError(f"{data.path} has no entities, so as --partial it says nothing. Leave it out.")
        return cls(data.path, Provenance(partial=types) if is_partial else Provenance(complete=types), data)

    def fingerprint(self) -> str:
        return self.annotations.fingerprint()

    @property
    def labelled_types(self) -> frozenset[str]:
        return frozenset(self.annotations.types)

    def covering(self, types: frozenset[str]) -> Self:
        """Returns the source as one that labels these types completely, unless its file says otherwise."""
        return self if self.annotations.covers else replace(self, provenance=Provenance(types))

    def by_labeller(self) -> list[Self]:
        if not (self.provenance.by_people and self.annotations.model_labelled):
            return [self]
        parts = []
        for by_people in (True, False):
            rows = rows_by(self.annotations, by_people)
            share = len(rows.passages) / len(self.annotations.passages)
            provenance = replace(self.provenance, by_people=by_people)
            weight = self.weight * share if self.weight else None
            parts.append(replace(self, provenance=provenance, annotations=rows, weight=weight))
        return [part for part in parts if part.annotations.passages]

    def without(self, dev: Sentences) -> Self | None:
        kept = without_sentences(self.annotations, dev)
        if kept.passages == self.annotations.passages:
            return self
        if not kept.passages:
            return None
        shared = sentences_of(self.annotations.passages) & dev
        log.info(f"{len(shared):,} sentences of {self.path} are dev or test text, and are not trained on.")
        return replace(self, annotations=kept)

    def sample(self) -> Documents:
        return documents_of(self.annotations)

    def stream(self, student: Student, seed: int) -> ShuffledExamples:
        types = student.model.settings.types
        text = student.tokenize(self.annotations)
        known = from_annotations(self.annotations.passages, text, types, self.provenance.miss_rates(types))
        known = student.with_old_types(known)
        is_doubtful = np.isin(types, list(self.provenance.doubtful))
        if found := is_doubtful[known.spans.type].sum():
            evidence = f"the old tagger finds {found:,} of those there"
            raise unknown_coverage(self.path, self.provenance, evidence)
        counts = count_in_file(self.annotations, text, len(student.model.tokenizer.pieces))
        return ShuffledExamples(student.examples(known), counts, SeenText.of(self.annotations), seed)
