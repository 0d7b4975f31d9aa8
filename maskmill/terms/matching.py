"""Finding sorted keys in a text's words.

A match grows a word at a time for as long as some key starts with it. Unlike an Aho-Corasick automaton, that
needs no building, and it only ever looks at the tagger's word boundaries.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from maskmill.terms.keys import SPACED_CHARACTER, fold, normalize
from maskmill.words.spans import SpanArray
from maskmill.words.tokenization import TokenizedText

LAST_CHARACTER = "\U0010ffff"  # Every key that starts with a prefix sorts before the prefix plus this.
STOPS = ".!?"
_INVISIBLE_WORD = "\n"  # No key holds it, so it ends a match.
_FOOTNOTE_MARKS = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_LINE_END = r"(?:\r\n|[\n\r\v\f\x85\u2028])"
_HYPHEN_AT_LINE_END = re.compile(rf"[-\u2010\u00ad](?<=[^\W\d_].)[ \t]*{_LINE_END}[ \t]*(?=[^\W\d_])")
_WITHIN_PARAGRAPH = re.compile(rf" *{_LINE_END}? *")

FindType = Callable[[str, str], int | None]
"""Takes a folded key and the text's spelling of it, and returns the index of its type if it is a match."""


@dataclass(frozen=True)
class Words:
    """A text's words, in the form of keys."""

    ids: np.ndarray  # (words,): indices into the next two lists
    spellings: list[str]
    folded: list[str]
    separators: list[str | None]  # What a key has before each word and after the last. None ends a match.
    # Other readings: the word that continues one after a hyphen at a line's end, both by their position;
    # and by its id, a word's spelling without its footnote mark.
    continuations: dict[int, int] = field(default_factory=dict)
    unmarked: dict[int, str] = field(default_factory=dict)


def _separators(text: TokenizedText, spellings: list[str], ends: np.ndarray) -> list[str | None]:
    """Return "" or " " before each word, and None at `ends`."""
    # (distinct words,)
    starts_spaced = np.array([bool(SPACED_CHARACTER.match(word)) for word in spellings], bool)
    ends_spaced = np.array([bool(SPACED_CHARACTER.match(word[-1])) for word in spellings], bool)
    # (words - 1,)
    has_gap = text.char_start[1:] > text.char_end[:-1]
    needs_space = has_gap & ends_spaced[text.word_ids[:-1]] & starts_spaced[text.word_ids[1:]]

    separators = np.full(len(text.word_ids) + 1, "", object)
    separators[1:-1][needs_space] = " "
    separators[ends] = None
    return separators.tolist()


def _spellings(text: TokenizedText) -> list[str]:
    return [key or _INVISIBLE_WORD for key in normalize(text.vocabulary)]


def literal_words(text: TokenizedText) -> Words:
    """Return the words as version 1 of a term list reads them: each in one way, within its sentence."""
    spellings = _spellings(text)
    folded = [spelling.casefold() for spelling in spellings]
    return Words(text.word_ids, spellings, folded, _separators(text, spellings, text.sentence_bounds))


def _inner_bounds(text: TokenizedText) -> np.ndarray:
    """Return the first word of each sentence that doesn't start a passage."""
    return np.setdiff1d(text.sentence_bounds, text.char_start.searchsorted(text.passage_starts))


def bounds_after_stops(text: TokenizedText) -> list[int]:
    """Return the sentence bounds that a term may cross: those that only a stop has made."""
    bounds = _inner_bounds(text)
    gaps = zip(
        bounds.tolist(), text.char_end[bounds - 1].tolist(), text.char_start[bounds].tolist(), strict=True
    )
    return [
        bound
        for bound, start, end in gaps
        if text.text[start - 1] in STOPS and _WITHIN_PARAGRAPH.fullmatch(text.text, start, end)
    ]


def hyphenated_words(text: TokenizedText) -> dict[int, int]:
    """Return for each word that is cut by a hyphen at a line's end the word that continues it."""
    offsets = np.array([hyphen.span() for hyphen in _HYPHEN_AT_LINE_END.finditer(text.text)]).reshape(-1, 2)
    passages = text.passage_starts.searchsorted(offsets - [1, 0], "right")
    cut, continuing = text.char_start.searchsorted(offsets[passages[:, 0] == passages[:, 1]]).T
    return dict(zip((cut - 1).tolist(), continuing.tolist(), strict=True))


def repaired_words(text: TokenizedText) -> Words:
    """Return the words with other readings where stops, line ends and footnotes may have damaged them."""
    spellings = _spellings(text)
    continuations = hyphenated_words(text)
    ends = np.setdiff1d(text.sentence_bounds, [*bounds_after_stops(text), *continuations.values()])
    marked = {
        id: stem
        for id, word in enumerate(text.vocabulary)
        if word[-1] in _FOOTNOTE_MARKS and len(stem := word.rstrip(_FOOTNOTE_MARKS)) > 2  # Unlike km².
    }
    unmarked = dict(zip(marked, normalize(marked.values()), strict=True))
    separators = _separators(text, spellings, ends)
    return Words(text.word_ids, spellings, list(map(fold, spellings)), separators, continuations, unmarked)


class _Search:
    def __init__(self, keys: list[str], words: Words) -> None:
        self._keys = keys
        self._words = words
        self._ids = words.ids.tolist()
        # For each distinct word, `keys[low:high]` are those that start with it.
        stems = words.folded.copy()
        for id, stem in words.unmarked.items():
            stems[id] = fold(stem)
        self._lows = [bisect_left(keys, stem) for stem in stems]
        self._highs = [
            bisect_left(keys, stem + LAST_CHARACTER, low) if keys[low].startswith(stem) else low
            for stem, low in zip(stems, self._lows, strict=True)
        ]

    def possible_starts(self) -> list[int]:
        return np.flatnonzero(np.less(self._lows, self._highs)[self._words.ids]).tolist()

    def keys_from(self, first: int) -> Iterator[tuple[int, str, str]]:
        """Yield the end, the key and the spelling of each key that starts at this word."""
        keys = self._keys
        words = self._words
        low = self._lows[self._ids[first]]
        high = self._highs[self._ids[first]]
        readings = [(first, "", "")]  # The next word, and the key and the spelling before it.
        while readings:
            word, before, spelled_before = readings.pop()
            id = self._ids[word]
            prefix = before + words.folded[id]
            spelled = spelled_before + words.spellings[id]
            next_key = keys[bisect_left(keys, prefix, low, high)]
            if next_key == prefix:
                yield word + 1, prefix, spelled
            elif (stem := words.unmarked.get(id)) is not None:
                key = before + fold(stem)
                if keys[bisect_left(keys, key, low, high)] == key:
                    yield word + 1, key, spelled_before + stem
            if not next_key.startswith(prefix):
                continue
            if (separator := words.separators[word + 1]) is not None:
                readings.append((word + 1, prefix + separator, spelled + separator))
            if word in words.continuations:
                readings.append((words.continuations[word], prefix, spelled))


def find_matches(keys: list[str], words: Words, find_type: FindType) -> SpanArray:
    """Return the leftmost longest matches. `keys` are folded and sorted, and end with a sentinel."""
    search = _Search(keys, words)
    matches = []
    next_free_word = 0
    for first in search.possible_starts():
        if first < next_free_word:
            continue
        longest = None
        for end, key, spelled in search.keys_from(first):
            if end > next_free_word and (type_index := find_type(key, spelled)) is not None:
                longest = (type_index, first, end)
                next_free_word = end
        if longest:
            matches.append(longest)
    return SpanArray.from_rows(matches)
