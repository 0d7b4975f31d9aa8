"""Decoding for the span head, which finds nested and crossing entities (GlobalPointer: Su et al., 2022).

The head gives each word a query and a key for each type. A span's logit is the product of its first word's
query and its last word's key, each rotated by its position, so that the product also depends on the length.
To that are added a score from the word before the span, from each word inside it, and from the word after.

Shapes: N words, C types, W words in the longest span, D `QUERY_SIZE`.
"""

from dataclasses import dataclass

import numpy as np

from maskmill.tagging.barriers import Barriers
from maskmill.tagging.decoding import Decoded
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.viterbi import sigmoid
from maskmill.words.spans import SpanArray
from maskmill.words.tag_ids import OUTSIDE, begin_id, inside_id

QUERY_SIZE = 32
PLACES = ("before", "inside", "after")  # Where a word can be, as seen from a span.
SCORES_PER_TYPE = 2 * QUERY_SIZE + len(PLACES)
PRIOR_LOGIT = -5.0  # Added to every logit, as few spans are entities.
ROTARY_SPEEDS = 10_000.0 ** -np.linspace(0, 1, QUERY_SIZE // 2, endpoint=False)
_LEAST_LOGIT_IN_MARGINALS = -4.0


def span_logits(word_scores: np.ndarray, sentence_bounds: np.ndarray, longest_span: int) -> np.ndarray:
    """Returns (N, W, C): the logit of the span that starts at each word and takes 1 to W words.

    `word_scores` are as `SpanHead.output_names` lists them. A span that leaves its sentence gets -inf.
    """
    word_count = len(word_scores)
    by_type = word_scores.reshape(word_count, -1, SCORES_PER_TYPE)
    sentence_lengths = np.diff(sentence_bounds)
    positions = np.arange(word_count) - np.repeat(sentence_bounds[:-1], sentence_lengths)
    # Two neighbouring values are one complex number, so that a rotation is a multiplication.
    rotations = np.exp(1j * positions[:, None] * ROTARY_SPEEDS).astype(np.complex64)  # (N, D / 2)
    queries, keys, by_place = np.split(by_type, [QUERY_SIZE, 2 * QUERY_SIZE], -1)
    queries, keys = (
        (values.view(np.complex64) * rotations[:, None]).view(np.float32) for values in (queries, keys)
    )
    queries *= QUERY_SIZE**-0.5

    before, inside, after = np.moveaxis(by_place, -1, 0)  # (N, C)
    words_left = np.repeat(sentence_lengths, sentence_lengths) - positions
    from_previous_word = np.roll(before, 1, axis=0) * (positions > 0)[:, None]
    from_next_word = np.roll(after, -1, axis=0) * (words_left > 1)[:, None]

    logits = np.zeros((word_count, longest_span, queries.shape[1]), np.float32)
    so_far = from_previous_word + PRIOR_LOGIT
    for distance in range(min(longest_span, word_count)):
        starts = slice(word_count - distance)
        so_far = so_far[starts] + inside[distance:]
        products = np.einsum("ncd,ncd->nc", queries[starts], keys[distance:])
        logits[starts, distance] = products + so_far + from_next_word[distance:]
    logits[np.arange(longest_span) >= words_left[:, None]] = -np.inf
    return logits


@dataclass(frozen=True)
class SpanDecoder:
    """Judges each span and type alone, and keeps those that are likely enough to be entities."""

    settings: TaggerSettings

    @property
    def width(self) -> int:
        return len(self.settings.types) * SCORES_PER_TYPE

    def decode(
        self, word_scores: np.ndarray, sentence_bounds: np.ndarray, barriers: Barriers | None = None
    ) -> Decoded:
        logits = span_logits(word_scores, sentence_bounds, self.settings.longest_span)
        starts, distances, types = (logits > _LEAST_LOGIT_IN_MARGINALS).nonzero()
        candidates = SpanArray(types, starts, starts + distances + 1).sorted()
        if barriers:
            candidates = candidates[barriers.allow(candidates)]
        candidate_logits = logits[candidates.start, candidates.lengths - 1, candidates.type]
        probabilities = sigmoid(candidate_logits.astype(float))

        is_entity = probabilities > self.settings.span_threshold
        marginals = self._flat_marginals(len(word_scores), candidates, probabilities)
        return Decoded(
            candidates[is_entity], probabilities[is_entity], marginals.argmax(1), lambda: marginals
        )

    def _flat_marginals(self, word_count: int, spans: SpanArray, probabilities: np.ndarray) -> np.ndarray:
        """Returns (N, labels): probabilities of IOB2 tags, in which outer spans go before inner ones."""
        marginals = np.zeros((word_count, len(self.settings.labels)))
        inner_counts = spans.lengths - 1
        inside_tags = inside_id(spans.type).repeat(inner_counts)
        np.maximum.at(marginals, (spans.inner_words(), inside_tags), probabilities.repeat(inner_counts))
        is_inside = marginals.sum(1).clip(max=1)
        begin_probabilities = probabilities * (1 - is_inside[spans.start])
        np.maximum.at(marginals, (spans.start, begin_id(spans.type)), begin_probabilities)
        marginals[:, OUTSIDE] = 1 - marginals.sum(1).clip(max=1)
        return marginals / marginals.sum(1, keepdims=True)
