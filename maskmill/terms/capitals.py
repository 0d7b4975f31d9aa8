"""Where capitals set a match apart from ordinary words, and where they say nothing."""

from collections.abc import Callable, Collection

import numpy as np

from maskmill.terms.keys import fold, is_acronym, normalize
from maskmill.words.spans import SpanArray
from maskmill.words.tokenization import TokenizedText

_OPENING_MARKS = frozenset('"“„«‘:¿¡')
_SHARE_IN_CAPITALS = 0.75  # Of the other words of a sentence that is written in capitals.


def _words_that(test: Callable[[str], bool], text: TokenizedText) -> np.ndarray:
    return np.fromiter(map(test, text.vocabulary), bool, len(text.vocabulary))[text.word_ids]


def _count_in_sentence(is_counted: np.ndarray, text: TokenizedText, words: np.ndarray) -> np.ndarray:
    """Return for each of `words` how many words of its sentence are counted."""
    counts = np.add.reduceat(is_counted, text.sentence_bounds[:-1], dtype=int)
    return counts[text.sentence_bounds.searchsorted(words, "right") - 1]


def spellings_of(matches: SpanArray, text: TokenizedText) -> list[str]:
    """Return the key of each match, in the text's own case."""
    offsets = zip(
        text.char_start[matches.start].tolist(), text.char_end[matches.end - 1].tolist(), strict=True
    )
    return normalize(text.text[start:end] for start, end in offsets)


def case_by_position(matches: SpanArray, text: TokenizedText) -> np.ndarray:
    """Return whether any word in each match's place would have a capital.

    That is so at the start of a sentence or a quotation, and where all words have one, as in a heading.
    """
    is_word = _words_that(lambda word: word[0].isalpha(), text)
    words_before = np.cumsum(is_word) - is_word
    sentence_start = text.sentence_bounds[text.sentence_bounds.searchsorted(matches.start, "right") - 1]
    is_first = words_before[matches.start] == words_before[sentence_start]
    is_first |= _words_that(_OPENING_MARKS.__contains__, text)[matches.start - 1]
    is_plain = is_word & _words_that(lambda word: not word[0].isupper(), text)
    return is_first | (_count_in_sentence(is_plain, text, matches.start) == 0)


def _among_capitals(matches: SpanArray, text: TokenizedText) -> np.ndarray:
    """Return whether each match is in a sentence whose other words are in capitals."""
    is_other = _words_that(lambda word: word.isalpha() and (len(word) > 1 or not word.isupper()), text)
    is_other[matches.words()] = False
    others = _count_in_sentence(is_other, text, matches.start)
    in_capitals = _count_in_sentence(is_other & _words_that(str.isupper, text), text, matches.start)
    return (in_capitals > 1) & (in_capitals >= _SHARE_IN_CAPITALS * others)


def drop_ordinary_words(
    matches: SpanArray, text: TokenizedText, everyday: Collection[str], is_term: Callable[[str], bool]
) -> SpanArray:
    """Return the matches without those of everyday words and acronyms that no capitals set apart.

    "was" is dropped, and so is "Was" at the start of a sentence. "WAS" stays, and "May" inside a sentence.
    Among capitals, only a match stays whose folded key `is_term`, or that has more than letters.
    """
    if not len(matches):
        return matches
    spellings = spellings_of(matches, text)
    keys = list(map(fold, spellings))
    is_everyday = np.array([key in everyday for key in keys])
    needs_capitals = [is_acronym(each) and each.isalpha() and not is_term(fold(each)) for each in spellings]
    is_doubtful = is_everyday | needs_capitals
    if not is_doubtful.any():
        return matches
    has_capital = np.array([each != each.lower() for each in spellings])
    has_inner_capital = np.array([each[1:] != each[1:].lower() for each in spellings])
    is_set_apart = has_inner_capital | (has_capital & ~case_by_position(matches, text))
    return matches[~is_doubtful | (is_set_apart & ~_among_capitals(matches, text))]
