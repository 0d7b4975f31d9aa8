"""Which full stops end a sentence, in any script."""

from collections.abc import Iterator
from typing import Literal

import regex

# Abbreviations that lead up to what follows, so that no sentence ends in one.
_LEADING = """
    Mr Mrs Ms Mx Dr Drs Prof Rev Hon Gen Col Maj Capt Lt Cmdr Adm Sgt Cpl Gov Sen Rep Pres Supt Messrs Mme
    Mlle Sra Srta Dra Dott Sig Hr Fr Mt Ft Avda Ctra vs cf viz e.g i.e approx suppl ca bzw vgl ул им проф
"""
# Those that may also end one. An initial, "U.N." and a word with no vowel, such as "Ltd.", need no entry.
_OTHER = "Inc Corp Co Bros Assoc Dept Univ Inst Ave Apt Ste Esq No Nos Vol Fig Figs Ref Eq Op etc al"
# Words that often start a sentence, and seldom follow a stop inside a name.
_STARTING = """
    The This That These Those There It Its He She They We You His Her Their Our In On At For From With By As
    After Before When While If But However Although Since During Some Many Most Both All
"""
_LEADING_ABBREVIATIONS = frozenset(_LEADING.split())
_ABBREVIATIONS = frozenset(_OTHER.split())
_STARTING_WORDS = frozenset(_STARTING.split())
_SHORT_WORD = 3  # Characters.
_LONGEST_BEFORE_NUMBER = 4  # Of the abbreviations that a number follows.

# The word before is captured by looking back, since searching for the stop is much faster.
_LATIN_STOP = regex.compile(
    r"""
    [.!?] (?<= (?P<word> [\w.]{0,12} ) [ ]? (?P<stop> . ) ) ["'”’»)\]]*
    (?= \s+ (?: ["“‘„«¿¡(\[] [ ]? )? (?P<next> [\p{Lu}\p{Lo}\p{Georgian}\d] \w{0,12} ) )
    """,
    regex.VERBOSE,
)
# Other scripts' stops end nothing but sentences, except that a full-width one may be a decimal point.
_OTHER_STOP = regex.compile(
    r"""
    (?: [[\p{Sentence_Terminal}།]--[.!?．]] | ．(?!\d) | [!?](?=[\p{Han}\p{Hiragana}\p{Katakana}]) )
    [\p{Sentence_Terminal}」』）”’»]*
    """,
    regex.VERBOSE | regex.V1,
)
_ABBREVIATED = regex.compile(r"(?:\p{L}{1,2}\.)*\p{L}|(?:\p{L}{1,2}\.)+\p{L}{2}|[A-Z][b-df-hj-np-tv-xz]+")


def _judge(word: str, stop: str, next_word: str) -> Literal["end", "stop"] | None:
    """Returns "end" where a sentence ends, "stop" where it does unless a name goes on, and else None."""
    if stop == "." and (word in _LEADING_ABBREVIATIONS or word.endswith(".")):  # Or an ellipsis.
        return None
    if next_word[0].isdigit():  # As in "fig. 2" and "Sept. 11", but also "It was late. 31 people left."
        return "end" if word.isalpha() and word.islower() and len(word) > _LONGEST_BEFORE_NUMBER else None
    if next_word in _STARTING_WORDS:
        return "end"
    if stop == "." and (word in _ABBREVIATIONS or _ABBREVIATED.fullmatch(word)):
        return None
    return "stop" if word[:1].isupper() or 0 < len(word) <= _SHORT_WORD else "end"


def find_stops(text: str) -> Iterator[tuple[Literal["end", "stop"], int]]:
    """Yields the kind of each stop that may end a sentence, and the offset after it and its closing marks."""
    for match in _LATIN_STOP.finditer(text):
        if kind := _judge(*match.groups()):
            yield kind, match.end()
    if not text.isascii():
        for match in _OTHER_STOP.finditer(text):
            yield "end", match.end()
