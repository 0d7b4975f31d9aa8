"""Finding the words at which sentences start, and those that follow a break inside a sentence."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from maskmill.text.lines import cell_edges_as_commas
from maskmill.text.sentences import Break, SentenceRules


class Layout(NamedTuple):
    """Where the sentences and breaks of some texts are, as offsets into their concatenation."""

    texts: list[str]  # With a comma for each edge of a cell.
    sentence_starts: list[int]  # In any order. Every text starts one, and the last is the total length.
    breaks: Mapping[Break, list[int]]  # Those inside sentences. A kind that doesn't occur is no key.

    def break_words(self, char_start: np.ndarray) -> dict[Break, np.ndarray]:
        """Returns for each kind of break the words that follow one, or for a cell's edge, its comma."""
        words = {kind: char_start.searchsorted(offsets) for kind, offsets in self.breaks.items()}
        return {kind: indices[indices < len(char_start)] for kind, indices in words.items()}


def words_at(offsets: Sequence[int] | np.ndarray, char_start: np.ndarray) -> np.ndarray:
    """Returns the first word at or after each offset, in order and without repeats."""
    is_first = np.zeros(len(char_start) + 1, bool)
    is_first[char_start.searchsorted(offsets)] = True
    return is_first.nonzero()[0]


def find_layout(texts: Sequence[str], rules: SentenceRules | None) -> Layout:
    """With no rules, each text is one sentence."""
    readable = []
    sentence_starts = [0]
    breaks: dict[Break, list[int]] = defaultdict(list)
    text_start = 0
    for text in texts:
        has_cells = False
        for kind, offset in rules.find(text) if rules else ():
            (sentence_starts if kind == "end" else breaks[kind]).append(text_start + offset)
            has_cells |= kind == "cell"
        readable.append(cell_edges_as_commas(text) if has_cells else text)
        text_start += len(text)
        sentence_starts.append(text_start)
    return Layout(readable, sentence_starts, breaks)
