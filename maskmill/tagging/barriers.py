"""Keeps entities from crossing the breaks inside a sentence, unless their type may."""

from typing import NamedTuple

import numpy as np

from maskmill.tagging.settings import TaggerSettings
from maskmill.words.spans import SpanArray
from maskmill.words.tag_ids import BEGIN, INSIDE
from maskmill.words.tokenization import TokenizedText

_RULED_OUT = -1e4


class Barriers(NamedTuple):
    is_barred: np.ndarray  # (words, types): whether an entity can't go on into this word
    is_cell_edge: np.ndarray  # (words,): no entity starts or ends with the comma that stands for an edge

    @staticmethod
    def of(text: TokenizedText, settings: TaggerSettings) -> "Barriers | None":
        """Returns None if the text's sentences hold no break."""
        if not text.breaks:
            return None
        types = settings.types
        is_barred = np.zeros((text.word_count, len(types)), bool)
        is_cell_edge = np.zeros(text.word_count, bool)
        for kind, words in text.breaks.items():
            may_cross = settings.crossings.get(kind, ())
            is_barred[words] |= np.array([type not in may_cross for type in types], bool)
            is_cell_edge[words] |= kind == "cell"
        return Barriers(is_barred, is_cell_edge)

    def limit_tags(self, scores: np.ndarray) -> np.ndarray:
        """Returns the scores (words, IOB2 tags), with the tags that would cross a break ruled out."""
        limited = scores.copy()
        limited[self.is_cell_edge, BEGIN] = _RULED_OUT
        limited[:, INSIDE][self.is_barred] = _RULED_OUT
        return limited

    def trim(self, spans: SpanArray) -> SpanArray:
        """Returns the spans without a cell's edge at either end. That may leave one without words."""
        start = spans.start + self.is_cell_edge[spans.start]
        return SpanArray(spans.type, start, spans.end - self.is_cell_edge[spans.end - 1])

    def allow(self, spans: SpanArray) -> np.ndarray:
        """Returns (spans,): whether each crosses nothing that it may not, and needs no trimming."""
        barred_so_far = self.is_barred.cumsum(0)
        crosses = barred_so_far[spans.end - 1, spans.type] > barred_so_far[spans.start, spans.type]
        return ~crosses & (self.trim(spans).lengths == spans.lengths)
