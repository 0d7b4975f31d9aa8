"""Decoders turn the scores that a head gives each word into spans."""

from typing import NamedTuple, Protocol

import numpy as np

from maskmill.tagging.barriers import Barriers
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.viterbi import Crf, CrfScores, Lattice, softmax
from maskmill.words.arrays import row_starts
from maskmill.words.spans import SpanArray
from maskmill.words.tag_ids import begin_id, inside_id, read_spans

_EPSILON = 1e-9


class Decoded(NamedTuple):
    spans: SpanArray  # In order of their start, the longer first.
    scores: np.ndarray  # (spans,), not yet calibrated
    marginals: np.ndarray  # (words, labels)
    word_confidence: np.ndarray  # (words,)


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
    clipped = np.clip(probabilities, _EPSILON, 1 - _EPSILON)
    log_odds = slope * np.log(clipped / (1 - clipped)) + intercept
    return np.exp(-np.logaddexp(0, -log_odds))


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
        labels = self.settings.labels
        if barriers:
            word_scores = barriers.limit_tags(word_scores)
        lattice = Lattice(word_scores, sentence_bounds, self._crf) if self._crf else None
        tags = lattice.viterbi() if lattice else word_scores.argmax(1)
        marginals = lattice.marginals() if lattice else softmax(word_scores)
        word_confidence = marginals[np.arange(len(tags)), tags]
        spans = read_spans(tags, sentence_bounds, labels)
        if self.settings.calibration and len(spans):
            scores = self._span_probabilities(spans, tags, marginals, lattice, sentence_bounds)
        else:
            scores = np.array([word_confidence[start:end].min() for _, start, end in spans.rows()])
        if barriers:
            spans = barriers.trim(spans)
            has_words = spans.lengths > 0
            spans, scores = spans[has_words], scores[has_words]
        return Decoded(spans, scores, marginals, word_confidence)

    def _span_probabilities(
        self,
        spans: SpanArray,
        tags: np.ndarray,
        marginals: np.ndarray,
        lattice: Lattice | None,
        sentence_bounds: np.ndarray,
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

        starts_here = marginals[start, begin]
        if lattice is None:  # Without a CRF, an I- that continues nothing starts an entity too.
            was_open = marginals[start - 1, begin] + marginals[start - 1, inside]
            was_open[is_bound[start]] = 0
            starts_here = starts_here + marginals[start, inside] * (1 - was_open)

        # One value for each word of a span: the probability that the next word continues the span.
        words = spans.words()
        next_words = np.minimum(words + 1, len(tags) - 1)
        next_labels = lattice.conditionals(next_words, tags[words]) if lattice else marginals[next_words]
        continues = next_labels[np.arange(len(words)), np.repeat(inside, lengths)]
        continues[is_bound[words + 1]] = 0
        last = np.cumsum(lengths) - 1
        continues[last] = 1 - continues[last]
        return starts_here * np.multiply.reduceat(continues, row_starts(lengths))
