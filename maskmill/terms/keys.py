"""The form in which terms and text are compared, so that spacing and Unicode form don't matter.

A key is in NFKD, without invisible characters, and with one kind of dash and apostrophe. It has a space only
where two words would otherwise run together. So "5 - HT" and "5-HT" share a key, as do "東京 都" and
"東京都", but "the rapist" and "therapist" don't.
"""

import unicodedata
from collections.abc import Iterable

import regex

from maskmill.text.splitting import UNSPACED

LONGEST_ACRONYM = 5  # Characters.

SPACED_CHARACTER = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED.pattern}]", regex.V1)
"""A letter, digit or mark of a script that has spaces between its words."""

_NEEDLESS_SPACE = regex.compile(
    rf" (?:(?<!{SPACED_CHARACTER.pattern} )|(?!{SPACED_CHARACTER.pattern}))", regex.V1
)
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_DASH = regex.compile(r"\p{Dash}")
_VISIBLE = regex.compile(r"[^\s\p{Default_Ignorable_Code_Point}\p{Cc}]")
_GREEK_ACCENTS = regex.compile(r"[\u0300-\u0344](?<=\p{Greek}\p{M}+)")
# A Turkish I may stand for either i, and Greek has no accents in capitals.
_HIDES_MARKS = regex.compile(r"I|[Α-Ω]{2}")


def normalize(texts: Iterable[str]) -> list[str]:
    """Return the key of each text, in the text's own case."""
    # One call of each pattern serves all the texts, a line each.
    lines = "".join(" ".join(text.split()) + "\n" for text in texts)
    if not lines.isascii():
        lines = unicodedata.normalize("NFKD", lines)
        lines = _INVISIBLE.sub("", lines)
        lines = _DASH.sub("-", lines).replace("’", "'")
    return _NEEDLESS_SPACE.sub("", lines).split("\n")[:-1]


def is_acronym(key: str) -> bool:
    """Return whether a key is short and in capitals, so that its case matters: "ALL" is not "all"."""
    return len(key) <= LONGEST_ACRONYM and key.isupper()


def is_visible(text: str) -> bool:
    return text[:1].isalnum() or bool(_VISIBLE.search(text))


def _fold_case(key: str) -> str:
    return key.casefold().replace("œ", "oe").replace("æ", "ae")


def fold(key: str) -> str:
    """Return a key without case or ligatures, and without the marks that Turkish and Greek capitals lose."""
    if key.isascii():
        return key.lower()
    return _GREEK_ACCENTS.sub("", _fold_case(key).replace("i\u0307", "i").replace("ı", "i"))


def spellings_agree(one: str, other: str) -> bool:
    """Return whether two keys that `fold` makes equal are one word. "sınır" and "sinir" are not."""
    return _fold_case(one) == _fold_case(other) or bool(_HIDES_MARKS.search(f"{one} {other}"))
