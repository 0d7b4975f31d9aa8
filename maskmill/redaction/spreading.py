"""Finds the other mentions of what has been found once in a document or its row."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, compress

import regex

from maskmill.annotations.tags import Span

# Each character of these is a token, as no space shows where a name ends. Korean joins particles to names.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=Complex_Context}]"
_TOKEN = regex.compile(rf"([[\p{{L}}\p{{M}}]--{_UNSPACED}]+|\d+|\S)", regex.V1)
_GROUPED_DIGITS = re.compile(r"\d(?<!\d\d)\d*(?:[-/.]\d+){2,}")  # A date, or a code.
_LONGEST_PHRASE = 16  # Tokens.
_FEWEST_DIGITS = 5  # A shorter number is as likely a year, a dose or a row's id.
_HANDLE_MARKS = frozenset("_@/\\=")
_BEFORE_SENTENCE = frozenset('.!?:"“¿¡(')


@lru_cache(maxsize=1 << 16)
def _folded_short(text: str) -> str:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return regex.sub(r"[\u0300-\u036f\p{Cf}]", "", letters)


def folded(text: str) -> str:
    """Returns a text without case, accents and invisible characters, so that its spellings are equal."""
    if text.isascii():
        return text.lower()
    return _folded_short(text) if len(text) < 50 else _folded_short.__wrapped__(text)


def _layout(digits: str) -> str:
    return re.sub(r"\d+", "0", digits)


def _is_distinctive(text: str) -> bool:
    """Returns whether another mention of this text is likely to mean the same thing."""
    letters = sum(map(str.isalpha, text))
    digits = sum(map(str.isdecimal, text))
    return digits >= _FEWEST_DIGITS or letters >= (3 if text.islower() else 2)


class Names:
    """What was found in one row: each whole entity, and each of its words that is a name or a long number."""

    def __init__(self) -> None:
        self._types: dict[tuple[str, ...], str] = {}  # By folded tokens.
        self._lengths: dict[str, list[int]] = {}  # Of the phrases that start with each token, longest first.
        self._capitalized: set[str] = set()  # Single words that were found with a capital.
        self._layouts: dict[str, str] = {}  # The type of each layout of grouped digits, such as 0/0/0.
        self._added: set[str] = set()

    def _add(self, type: str, tokens: list[str]) -> None:
        key = tuple(map(folded, tokens))
        self._types.setdefault(key, type)
        self._lengths[key[0]] = sorted({len(key), *self._lengths.get(key[0], ())}, reverse=True)
        if len(tokens) == 1 and tokens[0][0].isupper():
            self._capitalized.add(key[0])

    def add(self, type: str, text: str, by_word: bool) -> None:
        """Note an entity, and with `by_word` each of its words and the layout of its digits too."""
        if text in self._added or not _is_distinctive(text):
            return
        self._added.add(text)
        tokens = _TOKEN.findall(text)
        if len(tokens) <= _LONGEST_PHRASE:
            self._add(type, tokens)
        if by_word and _GROUPED_DIGITS.fullmatch(text):
            self._layouts.setdefault(_layout(text), type)
        if by_word and len(tokens) > 1:
            for token in tokens:
                if not token.islower() and _is_distinctive(token):
                    self._add(type, [token])

    def find(self, text: str) -> Iterator[Span]:
        """Yields the mentions in a text, and the dates and codes that are written like one that was found."""
        for match in _GROUPED_DIGITS.finditer(text) if self._layouts else ():
            if type := self._layouts.get(_layout(match[0])):
                yield Span(type, *match.span())
        yield from self._mentions(text)

    def _mentions(self, text: str) -> Iterator[Span]:
        """Yields the longest mention that starts at each word, if any does."""
        if not self._types:
            return
        pieces = _TOKEN.split(text)  # Blanks and tokens in turn.
        tokens = pieces[1::2]
        spellings = {token: folded(token) for token in set(tokens)}
        keys = tuple(map(spellings.__getitem__, tokens))
        offsets = list(accumulate(map(len, pieces)))
        for index in compress(range(len(keys)), map(self._lengths.__contains__, keys)):
            for length in self._lengths[keys[index]]:
                phrase = keys[index : index + length]
                type = self._types.get(phrase)
                if type and (len(phrase) > 1 or self._is_name_here(tokens, index, spellings)):
                    yield Span(type, offsets[2 * index], offsets[2 * (index + len(phrase)) - 1])
                    break

    def _is_name_here(self, tokens: list[str], index: int, spellings: dict[str, str]) -> bool:
        """Tells the name Rose from the flower, by its case and its neighbours."""
        token = tokens[index]
        if spellings[token] not in self._capitalized or len(tokens) <= 3:
            return True
        before = tokens[index - 1] if index else "."
        if token.islower():
            after = tokens[index + 1] if index + 1 < len(tokens) else "."
            return before in _HANDLE_MARKS or after in _HANDLE_MARKS
        is_also_a_word = token.lower() != token and token.lower() in spellings
        return not (is_also_a_word and before in _BEFORE_SENTENCE)
