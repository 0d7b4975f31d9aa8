"""Where words end in raw text, and the text that a list of words came from."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise

import regex

# Scripts with no spaces between words. The last stands for Thai, Lao, Khmer and Myanmar.
_UNSPACED_SCRIPTS = (r"\p{Han}", r"\p{Hiragana}ー", r"\p{Katakana}ーｰﾞﾟ", r"\p{Line_Break=Complex_Context}")
_UNSPACED = f"[{''.join(_UNSPACED_SCRIPTS)}]"
UNSPACED = regex.compile(_UNSPACED)

# Zero-width spaces, the word joiner and direction marks. Inside a word, they don't split it.
_INVISIBLE = regex.compile(r"[\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\u061c\ufeff]")

# `\X` alone would count back through a whole run of flag emoji at each one, in quadratic time.
GRAPHEME = regex.compile(r"\p{Regional_Indicator}{1,2}[\p{M}\u200d]*|\X")


def _word_pattern(excluded: str, *other_words: str) -> regex.Pattern[str]:
    """Returns a pattern for a run of letters and digits with their marks, or any other visible grapheme.

    Characters of the class `excluded` never join a run. `other_words` are extra patterns for those.
    """
    letter = rf"[[\p{{L}}\p{{N}}]--{excluded}]"
    run = rf"{letter}[[\p{{L}}\p{{N}}\p{{M}}\u00ad\u200c\u200d]--{excluded}]*"
    word = rf"{run}(?:{_INVISIBLE.pattern}+{run})*"
    other_grapheme = rf"(?![\s\p{{Cc}}\p{{Cf}}])(?:{GRAPHEME.pattern})"
    return regex.compile("|".join([word, *other_words, other_grapheme]), regex.V1)


# BERT's own splitting, for public taggers. Each Han character is a word.
BERT_WORD = _word_pattern(r"\p{Han}")
# A change of script ends a word. A long run is cut, as WordPiece would read it as one unknown token.
WORD = _word_pattern(_UNSPACED, *(rf"(?:(?=[{script}])\X){{1,50}}" for script in _UNSPACED_SCRIPTS))

# On ASCII both come to this, which is several times as fast.
_ASCII_WORD = re.compile("([0-9A-Za-z]+|[!-~])")
# From a character outside ASCII to the first space after the last one nearby.
_NOT_ASCII = re.compile(r"[^\0-\x7f](?:[\0-\x7f]{0,40}+[^\0-\x7f])*+[^ ]*")
_CAPTURING = {pattern: regex.compile(f"({pattern.pattern})", regex.V1) for pattern in (WORD, BERT_WORD)}


def split_at_words(text: str, word: regex.Pattern[str]) -> list[str]:
    """Returns gaps and words in turn, from a gap to a gap, which may be empty. `word` is one of the above."""
    if text.isascii():
        return _ASCII_WORD.split(text)
    stretches = []
    done = 0
    for match in _NOT_ASCII.finditer(text):
        start = max(done, text.rfind(" ", done, match.start()))
        stretches += [_ASCII_WORD.split(text[done:start]), _CAPTURING[word].split(text[start : match.end()])]
        done = match.end()
    return join_splits([*stretches, _ASCII_WORD.split(text[done:])])


def join_splits(splits: Iterable[list[str]]) -> list[str]:
    """Returns the gaps and words of some texts as those of their concatenation. No two words are joined."""
    joined = [""]
    for split in splits:
        gap = len(joined) - 1
        last_gap = joined.pop()
        joined += split
        joined[gap] = last_gap + split[0]
    return joined


def without_invisible(word: str) -> str:
    return word if word.isascii() else _INVISIBLE.sub("", word)


def join_words(words: Sequence[str]) -> tuple[str, list[int], list[int]]:
    """Returns the words as a text that splits as their source would, and where each starts and ends in it."""
    words = [word or " " for word in words]
    spaced = " ".join(words)
    follows_space = [word != "n't" for word in words[1:]]  # Treebanks split "don't" into "do" and "n't".
    if not spaced.isascii() and UNSPACED.search(spaced):
        is_by_character = len(spaced) == 2 * len(words) - 1  # The file tags single characters.
        follows_space = [
            not (is_by_character or UNSPACED.match(before[-1]) or UNSPACED.match(word))
            for before, word in pairwise(words)
        ]
    with_spaces = words[:1] + [
        " " * space + word for space, word in zip(follows_space, words[1:], strict=True)
    ]
    ends = list(accumulate(map(len, with_spaces)))
    starts = [end - len(word) for end, word in zip(ends, words, strict=True)]
    return "".join(with_spaces), starts, ends
