"""Fitting a tagger's word and sentence rules to its annotations, and counting what they still rule out."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.text.splitting import UNSPACED, WORD
from maskmill.words.subwords import Splitting
from maskmill.words.tokenization import TokenizedText
from trainer.ner.data.layout import find_crossed_breaks, fit_crossings
from trainer.ner.data.supervision import spans_in_characters
from trainer.ner.data.tokenized_files import TokenizedFiles

_FEW_INSIDE_WORDS = 0.02  # As a share of the entities.
_SHARE_WITHIN_LONGEST_SPAN = 0.995
_SHORTEST_LIMIT = 8  # Words.
_LONGEST_LIMIT = 64


def _count_inside_words(file: AnnotatedFile, text: TokenizedText) -> int:
    """Returns how many entities begin or end inside a word of the tokenized text."""
    spans = spans_in_characters(file.passages, text, list(file.types))
    return int((~np.isin(spans.start, text.char_start) | ~np.isin(spans.end, text.char_end)).sum())


def choose_splitting(files: Sequence[AnnotatedFile], tokenized: TokenizedFiles) -> Splitting:
    """Returns `words`, or `tokens` if entities often end inside words, as before a Korean particle."""

    def inside(splitting: Splitting) -> int:
        return sum(_count_inside_words(file, tokenized(file, splitting)) for file in files)

    few = _FEW_INSIDE_WORDS * sum(sum(file.types.values()) for file in files)
    inside_words = inside("words")
    return "tokens" if inside_words > few and inside_words - inside("tokens") > few else "words"


def estimate_lengths(passages: Sequence[Passage]) -> np.ndarray:
    """Returns each entity's length in words, with no tokenizer. In unspaced scripts that is too low."""
    mentions = (passage.text[span.start : span.end] for passage in passages for span in passage.spans)
    return np.array([len(WORD.findall(mention)) for mention in mentions], int)


def choose_longest_span(lengths: np.ndarray) -> int:
    """Returns the span head's limit, in words, given the entities' lengths. Its cost grows with this."""
    usual = np.quantile(lengths, _SHARE_WITHIN_LONGEST_SPAN, method="higher") if len(lengths) else 0
    return int(np.clip(usual, _SHORTEST_LIMIT, _LONGEST_LIMIT))


def count_unfindable(passages: Sequence[Passage]) -> dict[str, int]:
    """Returns how many entities a tagger that is trained on them could never find exactly, by reason.

    In scripts without spaces a word is a token, which only a tokenizer can tell, so any offset counts there.
    """
    crossings: dict[str, tuple[str, ...]] = dict(fit_crossings(passages).items())
    counts = Counter[str]()
    for passage in passages:
        if not passage.spans:
            continue
        text = passage.text
        word_edges = {offset for word in WORD.finditer(text) for offset in word.span()}
        cut: set[Span] = set()
        for kind, crossing in find_crossed_breaks(passage):
            cut.update(span for span in crossing if span.type not in crossings.get(kind, ()))
        for span in passage.spans:
            edges = [
                offset in word_edges or UNSPACED.match(text, offset) for offset in (span.start, span.end)
            ]
            if not all(edges):
                counts["inside_a_word"] += 1
            elif span in cut:
                counts["across_sentences"] += 1
    return dict(counts)
