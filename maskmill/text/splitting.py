"""Where words and sentences end in raw text, and the text that a list of words came from."""

from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby, pairwise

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

# A missed end costs little and a false one may cut an entity, so what could be U.N., vs. or Prof. is no end.
SENTENCE_END = regex.compile(
    r"""
      # A stop, unless it follows a short word, and then a capital or a letter with no case:
      [.!?] (?<! \b (?: \p{L}{1,2} | \p{Lu}\p{Ll}{2,3} ) [ ]? . ) ["'”’)\]]*
            (?= \s+ (?: ["“(\[] [ ]? )? [\p{Lu}\p{Lo}] )
    | [。।] [」』）”]*  # A Chinese, Japanese or Devanagari stop.
    | \n [ \t\r]* \n  # An empty line.
    """,
    regex.VERBOSE,
)
_WORD_AND_STOP = regex.compile(r"(?r)(\w{1,30})[ ]?([.!?。।])[\"'”’)\]」』）]*")  # Matched backwards.

_LIST_MARKER = regex.compile(r"\s*(?:[-*•‣◦]|\d{1,3}[.)])\s")
_NARROWEST_WRAPPING = 40  # Characters.
_FULL_LINE = 0.75  # Of a paragraph's longest line. Lines set in a proportional font vary.


def without_invisible(word: str) -> str:
    return word if word.isascii() else _INVISIBLE.sub("", word)


def word_before_stop(text: str, sentence_start: int) -> str | None:
    """Returns the word and the stop that end the sentence before this offset, such as "Assoc."."""
    match = _WORD_AND_STOP.match(text, 0, sentence_start)
    return match[1] + match[2] if match else None


def _is_wrapped(line: str, next_line: str, width: int) -> bool:
    """Returns whether a line ends only because the next word would not have fitted in `width`."""
    if _LIST_MARKER.match(next_line):
        return False
    next_word = next_line.split(maxsplit=1)[0]
    return len(line) + 1 + len(next_word) >= max(_NARROWEST_WRAPPING, _FULL_LINE * width)


def _line_starts(text: str) -> Iterator[int]:
    """Yields the offset after each deliberate line break, as in a list, but not after a hard wrap."""
    start = 0
    for is_blank, group in groupby(text.split("\n"), lambda line: not line.strip()):
        paragraph = list(group)
        width = max(map(len, paragraph))
        for line, next_line in pairwise(paragraph):
            start += len(line) + 1
            if not is_blank and not _is_wrapped(line, next_line, width):
                yield start
        start += len(paragraph[-1]) + 1


def sentence_starts(text: str, non_final_words: Collection[str] = ()) -> list[int]:
    """Returns the offsets at which a new sentence begins, in order and without 0.

    None begins after one of `non_final_words`, which are as `word_before_stop` returns them.
    """
    starts = [match.end() for match in SENTENCE_END.finditer(text)]
    if non_final_words:
        starts = [start for start in starts if word_before_stop(text, start) not in non_final_words]
    return sorted({*starts, *_line_starts(text)}) if "\n" in text else starts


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
