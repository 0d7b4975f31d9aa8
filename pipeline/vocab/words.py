"""Counting words as a BERT tokenizer sees them. tokenizers 1.0 doesn't expose its normalizer."""

import string
import unicodedata
from collections import Counter

from maskmill.tokenizer.definitions import LONGEST_WORD

WordCounts = dict[str, tuple[int, int]]
"""For each word, how often it occurs and in how many documents."""

_CHINESE = (
    (0x3400, 0x4DBF),
    (0x4E00, 0x9FFF),
    (0xF900, 0xFAFF),
    (0x20000, 0x2A6DF),
    (0x2A700, 0x2B81F),
    (0x2B920, 0x2CEAF),
    (0x2F800, 0x2FA1F),
)


def stands_alone(character: str) -> bool:
    """Punctuation and Chinese characters are words of their own."""
    return (
        character in string.punctuation
        or unicodedata.category(character).startswith("P")
        or any(first <= ord(character) <= last for first, last in _CHINESE)
    )


class _Normalizer(dict[int, str]):
    """A table for `str.translate`, filled as characters turn up. Accents and vowel signs are kept."""

    def __init__(self, cased: bool) -> None:
        self._cased = cased

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if character == "\ufffd" or unicodedata.category(character) in ("Cc", "Cf", "Co"):
            self[code] = ""
        elif stands_alone(character):
            self[code] = f" {character} "
        else:
            self[code] = character if self._cased else character.lower()
        return self[code]


class WordCounter:
    """Counts words, and the documents that have each.

    It counts chunks, the runs between whitespace, so that a repeated one isn't normalized again.
    """

    def __init__(self, cased: bool) -> None:
        self._table = _Normalizer(cased)
        self._chunks: Counter[str] = Counter()
        self._documents: Counter[str] = Counter()

    def __len__(self) -> int:
        """Return the number of distinct chunks, which memory grows with."""
        return len(self._chunks)

    def add(self, document: str) -> None:
        chunks = document.split()
        self._chunks.update(chunks)
        self._documents.update(set(" ".join(set(chunks)).translate(self._table).split()))

    def counts(self) -> WordCounts:
        words: Counter[str] = Counter()
        for chunk, count in self._chunks.items():
            for word in chunk.translate(self._table).split():
                if len(word) <= LONGEST_WORD:
                    words[word] = words.get(word, 0) + count
        return {word: (count, self._documents[word]) for word, count in words.items()}
