"""Decoders turn the scores that a head gives each word into spans."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from maskmill.tagging.barriers import Barriers
from maskmill.tagging.block_lattice import BlockLattice
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.viterbi import Crf, CrfScores, Lattice, sigmoid, softmax
from maskmill.words.arrays import row_starts
from maskmill.words.spans import SpanArray
from maskmill.words.tag_ids import begin_id, inside_id, read_spans

_EPSILON = 1e-9
_FEW_WORDS = 200  # Up to this many, the plain lattice is the faster.


@dataclass(frozen=True)
class Decoded:
    spans: SpanArray  # In order of their start, the longer first.
    scores: np.ndarray  # (spans,), not yet calibrated
    tags: np.ndarray  # (words,): the predicted labels
    find_marginals: Callable[[], np.ndarray]  # Most callers want only the spans.

    @cached_property
    def marginals(self) -> np.ndarray:
        """(words, labels)"""
        return self.find_marginals()

    @cached_property
    def word_confidence(self) -> np.ndarray:
        """(words,): the marginal probability of each word's tag"""
        return self.marginals[np.arange(len(self.tags)), self.tags]


class Decoder(Protocol):
    @property
    def width(self) -> int:
        """The number of scores that the head gives each word."""

    def decode(
        self, word_scores: np.ndarray, sentence_bounds: np.ndarray, barriers: Barriers | None = None
    ) -> Decoded:
        """Find the spans, given scores (words, width) for at least one word. None crosses a sentence."""


def calibrate(probabilities: np.ndarray, calibration: tuple[float, float]) -> np.ndarray:
    """Apply Platt scaling: a slope and an intercept on the log-odds."""
    slope, intercept = calibration
    clipped = np.minimum(np.maximum(probabilities, _EPSILON), 1 - _EPSILON)
    return sigmoid(slope * np.log(clipped / (1 - clipped)) + intercept)


class _Softmax:
    """What a `Lattice` would be if each word were tagged alone."""

    def __init__(self, scores: np.ndarray) -> None:
        self._scores = scores

    def viterbi(self) -> np.ndarray:
        return self._scores.argmax(1)

    def marginals(self, words: np.ndarray) -> np.ndarray:
        return softmax(self._scores[words])

    def conditionals(self, words: np.ndarray, previous_tags: np.ndarray) -> np.ndarray:
        return self.marginals(words)


class TagDecoder:
    """Tags each word, by Viterbi if there is a `crf` and else by its best score, and reads the spans."""

    def __init__(self, settings: TaggerSettings, crf: CrfScores | None) -> None:
        self.settings = settings
        self._crf = Crf(crf, settings.labels) if crf else None

    @property
    def width(self) -> int:
        return len(self.settings.labels)

    def decode(
        self, word_scores: np.ndarray, sentence_bounds: np.ndarray, barriers: Barriers | None = None
    ) -> Decoded:
        if barriers:
            word_scores = barriers.limit_tags(word_scores)
        lattice = self._lattice(word_scores, sentence_bounds)
        tags = lattice.viterbi()
        spans = read_spans(tags, sentence_bounds, self.settings.labels)
        if not len(spans):
            scores = np.zeros(0)
        elif self.settings.calibration:
            scores = self._span_probabilities(spans, tags, lattice, sentence_bounds)
        else:
            words = spans.words()
            confidence = lattice.marginals(words)[np.arange(len(words)), tags[words]]
            scores = np.minimum.reduceat(confidence, row_starts(spans.lengths))
        if barriers:
            spans = barriers.trim(spans)
            has_words = spans.lengths > 0
            spans, scores = spans[has_words], scores[has_words]
        return Decoded(spans, scores, tags, lambda: lattice.marginals(np.arange(len(tags))))

    def _lattice(self, word_scores: np.ndarray, sentence_bounds: np.ndarray) -> Lattice | _Softmax:
        if self._crf is None:
            return _Softmax(word_scores)
        kind = Lattice if len(word_scores) <= _FEW_WORDS else BlockLattice
        return kind(word_scores, sentence_bounds, self._crf)

    def _span_probabilities(
        self, spans: SpanArray, tags: np.ndarray, lattice: Lattice | _Softmax, sentence_bounds: np.ndarray
    ) -> np.ndarray:
        """Returns the probability that each span is an entity with exactly its type and boundaries.

        That is: it starts at its first word, continues through the others, and doesn't continue after them.
        The labels are those of `iob2_labels`, in which each I- follows its B-.
        """
        start = spans.start
        lengths = spans.lengths
        begin = begin_id(spans.type)
        inside = inside_id(spans.type)
        is_bound = np.zeros(len(tags) + 1, bool)
        is_bound[sentence_bounds] = True

        rows = np.arange(len(spans))
        at_start = lattice.marginals(start)
        starts_here = at_start[rows, begin]
        if self._crf is None:  # Then an I- that continues nothing starts an entity too.
            before = lattice.marginals(start - 1)
            was_open = (before[rows, begin] + before[rows, inside]) * ~is_bound[start]
            starts_here = starts_here + at_start[rows, inside] * (1 - was_open)

        # One value for each word of a span: the probability that the next word continues the span.
        words = spans.words()
        next_words = np.minimum(words + 1, len(tags) - 1)
        next_labels = lattice.conditionals(next_words, tags[words])
        continues = next_labels[np.arange(len(words)), inside.repeat(lengths)]
        continues[is_bound[words + 1]] = 0
        last = lengths.cumsum() - 1
        continues[last] = 1 - continues[last]
        return starts_here * np.multiply.reduceat(continues, row_starts(lengths))
