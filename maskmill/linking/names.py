"""The form in which a mention is compared with names: folded words, without accents or punctuation."""

import re
from collections.abc import Iterable
from functools import lru_cache

import regex

from maskmill.terms.keys import fold, normalize

# Letters and digits are separate words, so that "type1" is "type 1". The signs tell C++ from C#.
_WORD = regex.compile(r"[\p{L}\p{M}]+|\p{N}+|[+#]")
_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+|[+#]")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_SPACE_BETWEEN_NUMBERS = re.compile(r" (?=\d)(?<=\d )")
_REMEMBERED_KEYS = 1024
_ROMAN_NUMERALS = dict(
    zip(["i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"], "123456789", strict=True)
)


def name_keys(names: Iterable[str]) -> list[str]:
    """Return the words of each name, with spaces between them."""
    return [
        " ".join(
            _ASCII_WORD.findall(name.lower())
            if name.isascii()
            else _WORD.findall(_ACCENT.sub("", fold(normalize([name])[0])))
        )
        for name in names
    ]


def run_together(key: str) -> str:
    """Return a key without spaces, so that "non-syndromic" is "nonsyndromic". "1 2" is not "12", though."""
    return _SPACE_BETWEEN_NUMBERS.sub(",", key).replace(" ", "")


def in_any_order(words: Iterable[str]) -> str:
    """Return what "anemia, sickle cell" and "sickle cell anemia" share."""
    return " ".join(sorted(set(words)))


@lru_cache(_REMEMBERED_KEYS)
def _numbering(key: str) -> set[str]:
    """Return the numbers and single letters of a key, which tell type 1 from type II, and A from B."""
    words = (_ROMAN_NUMERALS.get(word, word) for word in key.split())
    return {word for word in words if word.isdigit() or (len(word) == 1 and word.isascii() and word != "s")}


def contradicts(key: str, mention: str) -> bool:
    """Return whether a name has a number that a mention lacks, or the mention has a "non" of its own."""
    return not _numbering(key) <= _numbering(mention) or ("non" in mention.split() and "non" not in key)


def missing_words(key: str, mention: str) -> set[str]:
    """Return the words of a key, but the shortest, of which a mention has less than half the trigrams."""
    padded_mention = f" {mention} "
    return {
        word
        for word in key.split()
        if len(word) > 2
        and word not in mention
        and 2 * sum(f" {word} "[start : start + 3] in padded_mention for start in range(len(word)))
        < len(word)
    }
