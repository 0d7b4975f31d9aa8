"""Spans that count the words of a list, as in GENIA's JSON Lines, GLiNER's and SpERT's."""

from collections.abc import Sequence

from maskmill.annotations.marks import Mark, MarkedText
from maskmill.text.splitting import join_words


def has_inclusive_ends(sentences: Sequence[MarkedText]) -> bool | None:
    """A quote, a span of one word, or one at a sentence's end tells. Returns None if nothing does."""
    pairs = [(mark, sentence.words) for sentence in sentences for mark in sentence.marks]
    for_inclusive = sum(mark.start == mark.end for mark, _ in pairs)
    for_exclusive = sum(mark.end == len(words) for mark, words in pairs)
    for mark, words in pairs:
        if mark.quote:
            for_inclusive += mark.quote.split() == words[mark.start : mark.end + 1]
            for_exclusive += mark.quote.split() == words[mark.start : mark.end]
    return None if for_inclusive == for_exclusive else for_inclusive > for_exclusive


def in_characters(sentence: MarkedText, is_inclusive: bool) -> MarkedText:
    """Returns the sentence with its words joined, and its marks counted through that text."""
    text, starts, ends = join_words(sentence.words)

    def converted(mark: Mark) -> Mark:
        last_word = mark.end if is_inclusive else mark.end - 1
        if 0 <= mark.start <= last_word < len(ends):
            return mark._replace(start=starts[mark.start], end=ends[last_word])
        return mark._replace(start=len(text), end=len(text) + 1)  # It is then counted as outside the text.

    return sentence._replace(text=text, marks=list(map(converted, sentence.marks)))
