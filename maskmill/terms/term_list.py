"""A list of typed terms, as a tagger stores it, and where they occur in text."""

import re
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import chain

import msgspec
import numpy as np

from maskmill.base.stored_json import parse_versioned
from maskmill.terms import matching
from maskmill.terms.capitals import drop_ordinary_words
from maskmill.terms.concepts import type_key
from maskmill.terms.keys import fold, is_acronym, normalize, spellings_agree
from maskmill.words.spans import SpanArray
from maskmill.words.tokenization import TokenizedText

FORMAT_VERSION = 2
_STOP_CONTEXT = 3  # Characters before a stop, by which a sentence's end is seen to be in no term.


class _StoredTerms(msgspec.Struct, omit_defaults=True):
    format_version: int
    terms: dict[str, list[str]]  # The keys of each type. Version 1 has them case-folded, but for acronyms.
    everyday: list[str] = []


class TermList:
    """Finds terms on word boundaries, whatever their spacing, Unicode form and, but for acronyms, case."""

    format_version = FORMAT_VERSION
    _fold: Callable[[str], str] = staticmethod(fold)

    def __init__(self, keys_by_type: Mapping[str, Iterable[str]], everyday: Iterable[str] = ()) -> None:
        """Take the keys of each type, and the folded keys that are also everyday words."""
        self.types = sorted(keys_by_type)
        self.keys_by_type = {type: sorted(keys_by_type[type]) for type in self.types}
        self.everyday = frozenset(everyday)

    @staticmethod
    def from_terms(terms_by_type: Mapping[str, Iterable[str]]) -> "TermList":
        """Return the list of these terms, given as they are written."""
        return TermList({type: set(normalize(terms)) - {""} for type, terms in terms_by_type.items()})

    @staticmethod
    def from_bytes(content: bytes, where: str) -> "TermList":
        """Return the list that `to_bytes` stored. `where` names the file in an error."""
        stored = parse_versioned(content, _StoredTerms, FORMAT_VERSION, where)
        kind = LiteralTermList if stored.format_version == 1 else TermList
        return kind(stored.terms, stored.everyday)

    def to_bytes(self) -> bytes:
        """Return the list as JSON. The order and repetition of the original rows leave no trace."""
        return msgspec.json.encode(
            _StoredTerms(self.format_version, self.keys_by_type, sorted(self.everyday))
        )

    def fingerprint(self) -> str:
        """Return a summary that tells lists apart, and is the same in every format version."""
        folded = {}
        for type, keys in self.keys_by_type.items():
            folded[type] = {key if is_acronym(key) else key.casefold() for key in keys}
        literal = LiteralTermList(folded)
        return f"{len(literal)} terms with checksum {zlib.crc32(literal.to_bytes()):08x}"

    def merged(self, other: "TermList") -> "TermList":
        """Return a list with the terms of both. A type that both have keeps this list's spelling."""
        own_types = {type_key(type): type for type in self.types}
        keys_by_type = defaultdict(set, {type: set(keys) for type, keys in self.keys_by_type.items()})
        for type, keys in other.keys_by_type.items():
            keys_by_type[own_types.get(type_key(type), type)].update(keys)
        return TermList(keys_by_type, self.everyday | other.everyday)

    def with_everyday(self, folded_keys: Iterable[str]) -> "TermList":
        """Return the list with these terms marked as everyday words too."""
        marked = copy(self)
        marked.everyday = self.everyday.union(folded_keys)
        return marked

    def __len__(self) -> int:
        return len(self._type_of)

    def __contains__(self, key: str) -> bool:
        return key in self._type_of

    @cached_property
    def _type_of(self) -> dict[str, int]:
        """The type index of each folded key, and of each acronym in capitals."""
        type_of: dict[str, int] = {}
        for type_index, keys in enumerate(self.keys_by_type.values()):
            typed = {
                self._fold(key).upper() if is_acronym(key) else self._fold(key): type_index for key in keys
            }
            ambiguous = dict.fromkeys(typed.keys() & type_of.keys(), len(self.types))
            type_of |= typed
            type_of |= ambiguous
        return type_of

    @cached_property
    def _sorted_keys(self) -> list[str]:
        """All keys, folded. A sentinel sorts last, so that a search always lands on a key."""
        keys = (self._fold(key) if key.isupper() else key for key in self._type_of)
        return [*sorted(keys), matching.LAST_CHARACTER * 2]

    @cached_property
    def _special_spellings(self) -> dict[str, list[str]]:
        """All the keys that give a folded key, where one of them may have lost or hidden marks."""
        keys = list(chain.from_iterable(self.keys_by_type.values()))
        spellings: dict[str, list[str]] = {fold(key): [] for key in keys if "I" in key or not key.isascii()}
        for key in keys:
            if (folded := fold(key)) in spellings:
                spellings[folded].append(key)
        return spellings

    @cached_property
    def _before_stops(self) -> set[str]:
        """The last characters of the words that a stop follows inside a term, with that stop."""
        lines = "\n".join(self._sorted_keys)
        stops = (stop.end() for stop in re.finditer(f"[{matching.STOPS}](?=.)", lines))
        return {_word_ending(lines[max(0, end - _STOP_CONTEXT - 1) : end]) for end in stops}

    def _find_type(self, folded_key: str, spelled: str) -> int | None:
        """Return the type of a folded key. In capitals, an acronym goes before an ordinary term."""
        if spelled.isupper() and folded_key.upper() in self._type_of:
            return self._type_of[folded_key.upper()]
        return self._type_of.get(folded_key)

    def _find_type_if_agreeing(self, folded_key: str, spelled: str) -> int | None:
        keys = self._special_spellings.get(folded_key, [folded_key])
        agrees = any(spellings_agree(key, spelled) for key in keys)
        return self._find_type(folded_key, spelled) if agrees else None

    def find_all(self, text: TokenizedText) -> SpanArray:
        """Return the leftmost longest matches, those of everyday words too."""
        words = matching.repaired_words(text)
        return matching.find_matches(self._sorted_keys, words, self._find_type_if_agreeing)

    def match(self, text: TokenizedText) -> SpanArray:
        """Return the matches, which never overlap. A term of several types gets the index past the last."""
        return drop_ordinary_words(self.find_all(text), text, self.everyday, self.__contains__)

    def join_sentences(self, text: TokenizedText) -> TokenizedText:
        """Return the text without the false sentence ends inside matches, as in "Velm Assoc. Press"."""
        ends = text.char_end[np.array(matching.bounds_after_stops(text), int) - 1].tolist()
        endings = map(fold, normalize(text.text[max(0, end - 2 * _STOP_CONTEXT) : end] for end in ends))
        may_be_false = not self._before_stops.isdisjoint(map(_word_ending, endings))
        continuing_words = list(matching.hyphenated_words(text).values())
        may_be_false |= bool(np.isin(continuing_words, text.sentence_bounds).any())
        return without_bounds_inside(self.match(text), text) if may_be_false else text


def _word_ending(key: str) -> str:
    """Return a key's final stop, with the last few letters of the word before it."""
    return re.split(r"\W", key[-_STOP_CONTEXT - 1 : -1])[-1] + key[-1]


def without_bounds_inside(matches: SpanArray, text: TokenizedText) -> TokenizedText:
    return replace(text, sentence_bounds=np.setdiff1d(text.sentence_bounds, matches.inner_words()))


class LiteralTermList(TermList):
    """Version 1, which a tagger that was trained with it keeps: plain case folding, and no repairs."""

    format_version = 1
    _fold = staticmethod(str.casefold)

    def match(self, text: TokenizedText) -> SpanArray:
        return matching.find_matches(self._sorted_keys, matching.literal_words(text), self._find_type)

    def join_sentences(self, text: TokenizedText) -> TokenizedText:
        return text
