"""Version 1 of the sentence rules. The taggers of model formats 1 to 3 were trained with it, so it stays."""

from collections.abc import Collection, Iterator
from itertools import groupby, pairwise

import regex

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


def _word_before_stop(text: str, sentence_start: int) -> str | None:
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


def released_sentence_starts(text: str, non_final_words: Collection[str]) -> list[int]:
    """Returns the offsets at which a new sentence begins, in order and without 0.

    None begins after one of `non_final_words`, which are as `_word_before_stop` returns them.
    """
    starts = [match.end() for match in SENTENCE_END.finditer(text)]
    if non_final_words:
        starts = [start for start in starts if _word_before_stop(text, start) not in non_final_words]
    return sorted({*starts, *_line_starts(text)}) if "\n" in text else starts
