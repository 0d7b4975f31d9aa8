"""A list of typed terms, and where they occur in text.

The keys are kept sorted, and a match grows a word at a time for as long as some key starts with it. Unlike an
Aho-Corasick automaton, that needs no building, and it only ever looks at the tagger's word boundaries.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import msgspec
import numpy as np

from maskmill.base.stored_json import as_schema, parse_json
from maskmill.base.versions import check_format_version
from maskmill.terms.keys import SPACED_CHARACTER, is_acronym, normalize
from maskmill.words.spans import SpanArray
from maskmill.words.tokenization import TokenizedText

FORMAT_VERSION = 1
_LAST_CHARACTER = "\U0010ffff"  # Every key that starts with a prefix sorts before the prefix plus this.
_INVISIBLE_WORD = "\n"  # No key holds it, so it ends a match.


@dataclass(frozen=True)
class _StoredTerms:
    format_version: int
    terms: dict[str, list[str]]  # The keys of each type.


class TermList:
    """Finds terms on word boundaries, whatever their spacing, Unicode form and, but for acronyms, case."""

    def __init__(self, keys_by_type: Mapping[str, Iterable[str]]) -> None:
        """Take the keys of each type: acronyms in capitals, and all others case-folded."""
        self.types = sorted(keys_by_type)
        self._keys_by_type = {type: sorted(keys_by_type[type]) for type in self.types}
        self._type_of: dict[str, int] = {}
        for type_index, keys in enumerate(self._keys_by_type.values()):
            typed = dict.fromkeys(keys, type_index)
            ambiguous = dict.fromkeys(typed.keys() & self._type_of.keys(), len(self.types))
            self._type_of |= typed
            self._type_of |= ambiguous

    @staticmethod
    def from_terms(terms_by_type: Mapping[str, Iterable[str]]) -> "TermList":
        """Return the list of these terms, given as they are written."""
        keys_by_type = {}
        for type, terms in terms_by_type.items():
            keys_by_type[type] = {
                key if is_acronym(key) else key.casefold() for key in normalize(terms) if key
            }
        return TermList(keys_by_type)

    @staticmethod
    def from_bytes(content: bytes, where: str) -> "TermList":
        """Return the list that `to_bytes` stored. `where` names the file in an error."""
        parsed = parse_json(content, where)
        check_format_version(parsed.get("format_version"), FORMAT_VERSION, where)
        return TermList(as_schema(parsed, _StoredTerms, where).terms)

    def to_bytes(self) -> bytes:
        """Return the list as JSON. The order and repetition of the original rows leave no trace."""
        return msgspec.json.encode(_StoredTerms(FORMAT_VERSION, self._keys_by_type))

    def merged(self, other: "TermList") -> "TermList":
        """Return a list with the terms of both."""
        keys_by_type: dict[str, set[str]] = {}
        for type, keys in chain(self._keys_by_type.items(), other._keys_by_type.items()):
            keys_by_type.setdefault(type, set()).update(keys)
        return TermList(keys_by_type)

    def __len__(self) -> int:
        return len(self._type_of)

    def __contains__(self, key: str) -> bool:
        return key in self._type_of

    @cached_property
    def _sorted_keys(self) -> list[str]:
        """All keys, case-folded. A sentinel sorts last, so that a search always lands on a key."""
        keys = chain.from_iterable(self._keys_by_type.values())
        return [*sorted(key.casefold() if is_acronym(key) else key for key in keys), _LAST_CHARACTER * 2]

    def match(self, text: TokenizedText) -> SpanArray:
        """Return the leftmost longest matches, which never overlap or cross the end of a sentence.

        A term that has several types gets the index past the last of `types`.
        """
        keys = self._sorted_keys
        spellings = [key or _INVISIBLE_WORD for key in normalize(text.vocabulary)]
        folded = [spelling.casefold() for spelling in spellings]
        # For each distinct word, `keys[low:high]` are those that start with it.
        lows = [bisect_left(keys, word) for word in folded]
        highs = [
            bisect_left(keys, word + _LAST_CHARACTER, low) if keys[low].startswith(word) else low
            for word, low in zip(folded, lows, strict=True)
        ]
        may_start = np.less(lows, highs)[text.word_ids]
        word_ids = text.word_ids.tolist()
        separators = _separators(text, spellings)

        matches = []
        next_free_word = 0
        for first in np.flatnonzero(may_start).tolist():
            if first < next_free_word:
                continue
            word_id = word_ids[first]
            prefix = folded[word_id]
            low = lows[word_id]
            high = highs[word_id]
            end = first + 1
            longest = None
            while keys[low].startswith(prefix):
                if keys[low] == prefix:
                    is_capitals = "".join([spellings[id] for id in word_ids[first:end]]).isupper()
                    type_index = self._find_type(prefix, is_capitals)
                    if type_index is not None:
                        longest = (type_index, first, end)
                        next_free_word = end
                if (separator := separators[end]) is None:
                    break
                prefix += separator + folded[word_ids[end]]
                low = bisect_left(keys, prefix, low, high)
                end += 1
            if longest:
                matches.append(longest)
        return SpanArray.from_rows(matches)

    def _find_type(self, folded_key: str, is_capitals: bool) -> int | None:
        """Return the type of a case-folded key. In capitals, an acronym goes before an ordinary term."""
        if is_capitals and folded_key.upper() in self._type_of:
            return self._type_of[folded_key.upper()]
        return self._type_of.get(folded_key)


def _separators(text: TokenizedText, spellings: list[str]) -> list[str | None]:
    """Return what a key has before each word, and after the last: "", " ", or None between sentences."""
    # (distinct words,)
    starts_spaced = np.array([bool(SPACED_CHARACTER.match(word)) for word in spellings], bool)
    ends_spaced = np.array([bool(SPACED_CHARACTER.match(word[-1])) for word in spellings], bool)
    # (words - 1,)
    has_gap = text.char_start[1:] > text.char_end[:-1]
    needs_space = has_gap & ends_spaced[text.word_ids[:-1]] & starts_spaced[text.word_ids[1:]]

    separators = np.full(len(text.word_ids) + 1, "", object)
    separators[1:-1][needs_space] = " "
    separators[text.sentence_bounds] = None
    return separators.tolist()
