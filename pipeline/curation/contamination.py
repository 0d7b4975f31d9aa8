"""Finding documents that share a run of words with test text.

Words are runs of letters, marks and digits, in lower case, and each Chinese or Japanese character is one.
So "O'Neil, Jr." in a corpus equals "O ' Neil , Jr ." in a tagged file, whatever the tokenizer makes of them.
"""

import sys
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from maskmill.corpus.document import Document, in_batches
from maskmill.sampling.random_stream import scramble
from pipeline.curation.arrays import distinct, hash_columns, look_up, ngrams

RUN = 13
SHORTEST_RUN = 8  # A test text that has fewer words than RUN counts whole, down to this many.
_CHARACTERS_AT_ONCE = 1 << 18
_FILTER_BITS = 24
_UNSPACED = ((0x3040, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF))


@cache
def _characters() -> tuple[np.ndarray, np.ndarray]:
    """For each code point: its lower case, or 0 if it parts words; and whether it is a word alone."""
    folded, alone = np.zeros(sys.maxunicode + 1, np.uint32), np.zeros(sys.maxunicode + 1, bool)
    characters = list(map(chr, range(_UNSPACED[-1][1] + 1)))
    folded[: len(characters)] = [
        ord(c.lower()[0]) * (unicodedata.category(c)[0] in "LMN") for c in characters
    ]
    for first, last in _UNSPACED:
        alone[first : last + 1] = True
    return folded, alone


def _words(documents: Sequence[Document]) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of the words, end to end, and how many each document has."""
    texts = [" " + d.text.replace(" n't", "n't") for d in documents]  # Treebanks write "did n't".
    text = "".join(texts)
    codes = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
    folded, alone = (table.take(codes) for table in _characters())
    at = np.flatnonzero(folded)
    starts = np.flatnonzero(((folded == 0) | alone)[at - 1] | alone[at])  # Among the letters.
    place_in_word = np.arange(len(at)) - np.repeat(starts, np.diff(starts, append=len(at)))
    hashes = np.add.reduceat(scramble(place_in_word.view(np.uint64) << 32 | folded[at]), starts)
    ends = np.cumsum(list(map(len, texts)))
    return hashes, np.diff(np.searchsorted(at[starts], ends), prepend=0)


def _runs_at(words: np.ndarray, starts: np.ndarray, size: int) -> np.ndarray:
    return hash_columns(words[starts + at] for at in range(size))


class ForbiddenRuns:
    """The hashes of the runs of words in some test text."""

    def __init__(self, runs: np.ndarray, openings: np.ndarray) -> None:
        """`openings` are the hashes of each run's first words, which rule out most places at a glance."""
        self.runs, self.openings = runs, openings
        self._may_open = np.zeros(1 << _FILTER_BITS, bool)
        self._may_open[openings >> (64 - _FILTER_BITS)] = True

    @staticmethod
    def of(documents: Iterable[Document]) -> "ForbiddenRuns":
        runs, openings = [np.zeros(0, np.uint64)], [np.zeros(0, np.uint64)]
        for batch in in_batches(documents, _CHARACTERS_AT_ONCE):
            words, lengths = _words(batch)
            openings.append(ngrams(words, lengths, SHORTEST_RUN)[0])
            runs.append(ngrams(words, lengths, RUN)[0])
            starts = np.cumsum(lengths) - lengths
            runs += [_runs_at(words, starts[lengths == size], size) for size in range(SHORTEST_RUN, RUN)]
        return ForbiddenRuns(distinct(np.concatenate(runs)), distinct(np.concatenate(openings)))

    def to_bytes(self) -> bytes:
        return np.concatenate([[np.uint64(len(self.runs))], self.runs, self.openings]).astype("<u8").tobytes()

    @staticmethod
    def from_bytes(content: bytes) -> "ForbiddenRuns":
        values = np.frombuffer(content, "<u8")
        return ForbiddenRuns(*np.split(values[1:], [int(values[0])]))

    def found_in(self, documents: Sequence[Document]) -> np.ndarray:
        """(N,) bool."""
        return np.concatenate([self._found_in(batch) for batch in in_batches(documents, _CHARACTERS_AT_ONCE)])

    def _found_in(self, documents: Sequence[Document]) -> np.ndarray:
        words, lengths = _words(documents)
        openings = ngrams(words, np.array([len(words)]), SHORTEST_RUN)[0]
        starts, ends = np.flatnonzero(self._may_open[openings >> (64 - _FILTER_BITS)]), np.cumsum(lengths)
        owners = np.searchsorted(ends, starts, "right")
        found = np.zeros(len(documents), bool)
        for size in range(SHORTEST_RUN, RUN + 1):
            inside = starts + size <= ends[owners]
            found[owners[inside][look_up(self.runs, _runs_at(words, starts[inside], size))[1]]] = True
        return found
