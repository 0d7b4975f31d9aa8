"""Finding the documents and the sentences that share a run of words with test text.

Words are runs of letters, marks and digits, in lower case and in one Unicode form, and each Chinese or
Japanese character is one. So "O'Neil, Jr." in a corpus equals "O ' Neil , Jr ." in an annotated file. In Thai
and its relatives spaces are ignored, and every letter with an even code point starts a word.
"""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import groupby, pairwise
from operator import itemgetter

import numpy as np

from maskmill.corpus.document import Document, in_batches
from maskmill.sampling.random_stream import scramble
from maskmill.text.sentences import split_sentences
from pipeline.curation.arrays import distinct, hash_columns, look_up, ngrams

RUN = 13
SHORTEST_RUN = 8  # A test text that has fewer words than RUN counts whole, down to this many.
_LARGELY = 0.5  # The share of its words in shared runs above which a document is test text itself.
_CHARACTERS_AT_ONCE = 1 << 18
_FILTER_BITS = 24
_IDEOGRAPHS_AND_KANA = ((0x3040, 0x30FF), (0x3400, 0x9FFF), (0xF900, 0xFAFF), (0x20000, 0x323AF))
_THAI_AND_RELATIVES = ((0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF))  # With Lao, Myanmar and Khmer.
_THAI_LETTER = "[" + "".join(f"{chr(first)}-{chr(last)}" for first, last in _THAI_AND_RELATIVES) + "]"
_SPACE_IN_THAI = re.compile(rf"(?<={_THAI_LETTER})[\s\u200b]+(?={_THAI_LETTER})")


@cache
def _character_tables() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns by code point: its lower case (0 outside words), whether it starts a word, and ends one."""
    lower_case = np.zeros(sys.maxunicode + 1, np.uint32)
    characters = list(map(chr, range(_IDEOGRAPHS_AND_KANA[-1][1] + 1)))
    lower_case[: len(characters)] = [
        ord(character.lower()[0]) if unicodedata.category(character)[0] in "LMN" else 0
        for character in characters
    ]
    ends_word = np.zeros(sys.maxunicode + 1, bool)
    for first, last in _IDEOGRAPHS_AND_KANA:
        ends_word[first : last + 1] = True
    starts_word = ends_word.copy()
    for first, last in _THAI_AND_RELATIVES:
        starts_word[first : last + 1 : 2] = True
    return lower_case, starts_word, ends_word


def _normalized(text: str) -> str:
    if not text.isascii():
        text = _SPACE_IN_THAI.sub("", unicodedata.normalize("NFC", text))
    return text.replace(" n't", "n't")  # Treebanks write "did n't".


def _words(texts: Iterable[str]) -> tuple[np.ndarray, np.ndarray]:
    """Returns the hashes of the texts' words, end to end, and how many each text has."""
    texts = [" " + _normalized(text) for text in texts]
    code_points = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), "<u4")
    lower_case, starts_word, ends_word = (table.take(code_points) for table in _character_tables())
    letters = np.flatnonzero(lower_case)  # Offsets into the joined text.
    follows_word_end = ((lower_case == 0) | ends_word)[letters - 1]
    first_letters = np.flatnonzero(follows_word_end | starts_word[letters])  # Indices into `letters`.

    word_lengths = np.diff(first_letters, append=len(letters))
    position_in_word = np.arange(len(letters)) - np.repeat(first_letters, word_lengths)
    letter_hashes = scramble(position_in_word.view(np.uint64) << 32 | lower_case[letters])
    text_ends = np.cumsum(list(map(len, texts)))
    word_counts = np.diff(np.searchsorted(letters[first_letters], text_ends), prepend=0)
    return np.add.reduceat(letter_hashes, first_letters), word_counts


def _runs_at(words: np.ndarray, starts: np.ndarray, size: int) -> np.ndarray:
    return hash_columns(words[starts + at] for at in range(size))


class ForbiddenRuns:
    """The hashes of the runs of words in some test text."""

    def __init__(self, runs: np.ndarray, openings: np.ndarray) -> None:
        """`openings` are the hashes of each run's first words, which rule out most places at a glance."""
        self.runs = runs
        self.openings = openings
        self._may_open = np.zeros(1 << _FILTER_BITS, bool)
        self._may_open[openings >> (64 - _FILTER_BITS)] = True

    @staticmethod
    def of(documents: Iterable[Document]) -> "ForbiddenRuns":
        runs = [np.zeros(0, np.uint64)]
        openings = [np.zeros(0, np.uint64)]
        for batch in in_batches(documents, _CHARACTERS_AT_ONCE):
            words, lengths = _words(document.text for document in batch)
            openings.append(ngrams(words, lengths, SHORTEST_RUN)[0])
            runs.append(ngrams(words, lengths, RUN)[0])
            starts = np.cumsum(lengths) - lengths
            runs += [_runs_at(words, starts[lengths == size], size) for size in range(SHORTEST_RUN, RUN)]
        return ForbiddenRuns(distinct(np.concatenate(runs)), distinct(np.concatenate(openings)))

    @staticmethod
    def union(parts: Sequence["ForbiddenRuns"]) -> "ForbiddenRuns":
        runs = np.concatenate([part.runs for part in parts])
        openings = np.concatenate([part.openings for part in parts])
        return ForbiddenRuns(distinct(runs), distinct(openings))

    def to_bytes(self) -> bytes:
        return np.concatenate([[np.uint64(len(self.runs))], self.runs, self.openings]).astype("<u8").tobytes()

    @staticmethod
    def from_bytes(content: bytes) -> "ForbiddenRuns":
        values = np.frombuffer(content, "<u8")
        return ForbiddenRuns(*np.split(values[1:], [int(values[0])]))

    def found_in(self, documents: Sequence[Document]) -> np.ndarray:
        """Returns for each document whether it has one of the runs."""
        return np.concatenate([self._found_in(batch) for batch in in_batches(documents, _CHARACTERS_AT_ONCE)])

    def _found_in(self, documents: Sequence[Document]) -> np.ndarray:
        words, lengths = _words(document.text for document in documents)
        ends = np.cumsum(lengths)
        found = np.zeros(len(documents), bool)
        for starts, _ in self._matches(words, ends):
            found[np.searchsorted(ends, starts, "right")] = True
        return found

    def _matches(self, words: np.ndarray, ends: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
        """Yields the first words of the runs of each size, and that size. No run crosses one of `ends`."""
        openings = ngrams(words, np.array([len(words)]), SHORTEST_RUN)[0]
        starts = np.flatnonzero(self._may_open[openings >> (64 - _FILTER_BITS)])
        room = ends[np.searchsorted(ends, starts, "right")] - starts
        for size in range(SHORTEST_RUN, RUN + 1):
            candidates = starts[room >= size]
            yield candidates[look_up(self.runs, _runs_at(words, candidates, size))[1]], size

    def cut_from(self, text: str) -> tuple[str, int]:
        """Returns a text without the sentences that have part of a run, and the number of words in those.

        Nothing is left of a text that is largely made of runs.
        """
        sentences = split_sentences(text)
        words, lengths = _words(sentences)
        is_shared = np.zeros(len(words), bool)
        for starts, size in self._matches(words, np.array([len(words)])):
            is_shared[starts[:, None] + np.arange(size)] = True
        if is_shared.sum() > _LARGELY * len(words):
            return "", len(words)

        sentence_of_word = np.repeat(np.arange(len(sentences)), lengths)
        is_cut = np.zeros(len(sentences), bool)
        is_cut[sentence_of_word[is_shared]] = True
        # A sentence that is too short to match goes with the test text on both sides of it.
        for first, last in pairwise(np.flatnonzero(is_cut)):
            is_cut[first:last] |= (lengths[first + 1 : last] < SHORTEST_RUN).all()
        groups = groupby(zip(is_cut, sentences, strict=True), key=itemgetter(0))
        kept = ("".join(sentence for _, sentence in group).strip() for cut, group in groups if not cut)
        return "\n\n".join(filter(None, kept)), int(lengths[is_cut].sum())
