"""Fitting a tagger's word and sentence rules to its annotations, and counting what they still rule out."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.text.splitting import UNSPACED, WORD, sentence_starts, word_before_stop
from maskmill.tokenizer.tokenizer import Tokenizer
from maskmill.words.subwords import Splitting
from maskmill.words.tokenization import TokenizedText, tokenize

_FEW_INSIDE_WORDS = 0.02  # As a share of the entities.
_SHARE_WITHIN_LONGEST_SPAN = 0.995
_SHORTEST_LIMIT = 8  # Words.
_LONGEST_LIMIT = 64


def _count_inside_words(passages: Sequence[Passage], text: TokenizedText) -> int:
    """Returns how many entities begin or end inside a word of the tokenized text."""
    offsets = [
        (offset + span.start, offset + span.end)
        for passage, offset in zip(passages, text.passage_starts.tolist(), strict=False)
        for span in passage.spans
    ]
    starts, ends = np.array(offsets).reshape(-1, 2).T
    return int((~np.isin(starts, text.char_start) | ~np.isin(ends, text.char_end)).sum())


def choose_splitting(passages: Sequence[Passage], tokenizer: Tokenizer) -> Splitting:
    """Returns `words`, or `tokens` if entities often end inside words, as before a Korean particle."""
    few = _FEW_INSIDE_WORDS * sum(len(passage.spans) for passage in passages)
    between_letters = sum(
        0 < offset < len(passage.text) and passage.text[offset - 1 : offset + 1].isalnum()
        for passage in passages
        for span in passage.spans
        for offset in (span.start, span.end)
    )
    if between_letters <= few:  # The usual case, which needs no tokenizing.
        return "words"
    inside_words = _count_inside_words(passages, tokenize([passages], tokenizer, "words"))
    inside_tokens = _count_inside_words(passages, tokenize([passages], tokenizer, "tokens"))
    return "tokens" if inside_words - inside_tokens > few else "words"


def find_non_final_words(passages: Sequence[Passage]) -> set[str]:
    """Returns the words, such as "Assoc.", whose stop looks like the end of a sentence inside an entity."""
    mentions = {passage.text[span.start : span.end] for passage in passages for span in passage.spans}
    words = set()
    for mention in mentions:
        words |= {
            word_before_stop(mention, start) for start in sentence_starts(mention) if start < len(mention)
        }
    return {word for word in words if word}


def estimate_lengths(passages: Sequence[Passage]) -> np.ndarray:
    """Returns each entity's length in words, with no tokenizer. In unspaced scripts that is too low."""
    mentions = (passage.text[span.start : span.end] for passage in passages for span in passage.spans)
    return np.array([len(WORD.findall(mention)) for mention in mentions], int)


def lengths_in_words(passages: Sequence[Passage], text: TokenizedText) -> np.ndarray:
    """Returns each entity's length in the words of `text`."""
    lengths = []
    for passage, offset in zip(passages, text.passage_starts.tolist(), strict=False):
        for span in passage.spans:
            first_word = np.searchsorted(text.char_end, offset + span.start, side="right")
            lengths.append(np.searchsorted(text.char_start, offset + span.end) - first_word)
    return np.array(lengths, int)


def choose_longest_span(lengths: np.ndarray) -> int:
    """Returns the span head's limit, in words, given the entities' lengths. Its cost grows with this."""
    usual = np.quantile(lengths, _SHARE_WITHIN_LONGEST_SPAN, method="higher") if len(lengths) else 0
    return int(np.clip(usual, _SHORTEST_LIMIT, _LONGEST_LIMIT))


def count_unfindable(passages: Sequence[Passage]) -> dict[str, int]:
    """Returns how many entities a tagger that is trained on them could never find exactly, by reason.

    In scripts without spaces a word is a token, which only a tokenizer can tell, so any offset counts there.
    """
    non_final_words = find_non_final_words(passages)
    counts = Counter[str]()
    for passage in passages:
        if not passage.spans:
            continue
        text = passage.text
        word_edges = {offset for word in WORD.finditer(text) for offset in word.span()}
        sentence_offsets = sentence_starts(text, non_final_words)
        for _, start, end in passage.spans:
            edges = [offset in word_edges or UNSPACED.match(text, offset) for offset in (start, end)]
            if not all(edges):
                counts["inside_a_word"] += 1
            elif bisect_right(sentence_offsets, start) != bisect_left(sentence_offsets, end):
                counts["across_sentences"] += 1
    return dict(counts)
