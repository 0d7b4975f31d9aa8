"""An annotated file as a source. It is held in memory."""

import itertools
from collections.abc import Iterator

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.sampling.random_stream import RandomStream
from maskmill.words.arrays import concat_ranges
from maskmill.words.tokenization import tokenize
from trainer.ner.data.examples import Examples
from trainer.ner.data.sources.base import Source, Student
from trainer.ner.data.supervision import from_annotations, miss_rates_of

_ORDER_STREAM = 2  # Tells this random stream from batching's.


class AnnotatedSource(Source):
    def __init__(self, data: AnnotatedFile, is_partial: bool, student: Student, seed: int) -> None:
        settings = student.model.settings
        self.text = tokenize(
            data.documents, student.model.tokenizer, settings.units, settings.non_final_words
        )
        miss_rates = miss_rates_of(
            settings.types, complete=() if is_partial else data.types, partial=data.types
        )
        self.examples = student.examples(
            from_annotations(data.passages, self.text, settings.types, miss_rates)
        )
        self._seed = seed

        windows = self.examples.windows
        self.size = len(self.examples)
        self.longest_window = int(windows.lengths.max())
        self.most_words = int(windows.word_counts.max())
        tokens = concat_ranges(windows.token_start, windows.token_end - windows.token_start)
        self.token_ids = np.unique(self.text.token_ids[tokens])

    def draws(self, count: int, first_draw: int) -> Iterator[list[Examples]]:
        for start in itertools.count(first_draw * count, count):
            passes = range(start // self.size, (start + count - 1) // self.size + 1)
            yield [self._part_of_pass(number, start, start + count) for number in passes]

    def _part_of_pass(self, number: int, start: int, end: int) -> Examples:
        """Returns those examples of one pass that lie between these positions in the series."""
        order = RandomStream(self._seed, number, _ORDER_STREAM).permutation(self.size)
        pass_start = number * self.size
        return self.examples.take(np.sort(order[max(0, start - pass_start) : end - pass_start]))
