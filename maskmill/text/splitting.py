"""Where words and sentences end in raw text, and the text that a list of words came from."""

from collections.abc import Sequence
from itertools import accumulate, pairwise

import regex

# Scripts with no blanks between words. The last stands for Thai, Lao, Khmer and Myanmar.
_UNSPACED_SCRIPTS = (r"\p{Han}", r"\p{Hiragana}ー", r"\p{Katakana}ーｰﾞﾟ", r"\p{Line_Break=Complex_Context}")
_UNSPACED = f"[{''.join(_UNSPACED_SCRIPTS)}]"
UNSPACED = regex.compile(_UNSPACED)


def _word_pattern(apart: str, *others: str) -> regex.Pattern[str]:
    """A run of letters and digits with their marks, or any other visible character or whole emoji."""
    run = rf"[[\p{{L}}\p{{N}}]--{apart}][[\p{{L}}\p{{N}}\p{{M}}\u00ad\u200c\u200d]--{apart}]*"
    return regex.compile("|".join([run, *others, r"(?![\s\p{Cc}\p{Cf}])\X"]), regex.V1)


BERT_WORD = _word_pattern(r"\p{Han}")
# A change of script ends a word. A long run is cut, as WordPiece would read it as one unknown token.
WORD = _word_pattern(_UNSPACED, *(rf"(?:(?=[{script}])\X){{1,50}}" for script in _UNSPACED_SCRIPTS))

# A missed end costs little and a false one may cut an entity, so what could be U.N., vs. or Prof. is no end.
SENTENCE_END = regex.compile(
    r"""
      [.!?] (?<! \b (?: \p{L}{1,2} | \p{Lu}\p{Ll}{2,3} ) [ ]? . ) ["'”’)\]]*
            (?= \s+ (?: ["“(\[] [ ]? )? [\p{Lu}\p{Lo}] )
    | [。।] [」』）”]*
    | \n [ \t\r]* \n
    """,
    regex.VERBOSE,
)


def sentence_starts(text: str) -> list[int]:
    """Returns the offsets at which a new sentence begins, in order and without 0."""
    return [match.end() for match in SENTENCE_END.finditer(text)]


def join_words(words: Sequence[str]) -> tuple[str, list[int], list[int]]:
    """The words as a text that splits as their source would, and where each starts and ends in it."""
    words = [word or " " for word in words]
    spaced = " ".join(words)
    blanks = [word != "n't" for word in words[1:]]  # Before each word but the first.
    if not spaced.isascii() and UNSPACED.search(spaced):
        by_character = len(spaced) == 2 * len(words) - 1
        blanks = [
            not (by_character or UNSPACED.match(before[-1]) or UNSPACED.match(word))
            for before, word in pairwise(words)
        ]
    parts = [*words[:1], *(" " * blank + word for blank, word in zip(blanks, words[1:], strict=True))]
    ends = list(accumulate(map(len, parts)))
    return "".join(parts), [end - len(word) for end, word in zip(ends, words, strict=True)], ends
