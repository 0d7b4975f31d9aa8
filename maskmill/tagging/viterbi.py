"""Viterbi and forward-backward for a linear-chain CRF, in NumPy, on many sentences end to end.

Shapes: N words, K labels. The words are cut into blocks that advance together, one position at a time, so
that the Python loop runs over the positions of a block, and not over all the words.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from maskmill.base.arithmetic import ceil_div

_FORBIDDEN = -1e30
_TINY = 1e-100  # No label's weight is less, so that no sentence is left without a path.
_MIN_BLOCK_WORDS = 64
_MAX_BLOCKS_TIMES_LABELS = 1 << 15  # Caps the size of the arrays of one step.
_FEW_LABELS = 32  # Up to this many, trying every pair of labels is faster than pruning.

Step = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes the messages to a position and its scores, both (..., K, blocks). Returns the next messages."""


class CrfScores(NamedTuple):
    """A CRF's weights as they are stored. Transitions that IOB2 forbids are ruled out when decoding."""

    transitions: np.ndarray  # (from, to)
    start: np.ndarray  # (K,)
    end: np.ndarray  # (K,)


def allowed_transitions(labels: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """For IOB2 labels, returns which may follow which (from, to), and which may start a sentence (K,)."""
    may_start = np.array([not label.startswith("I-") for label in labels])
    types = np.array([label[2:] for label in labels])
    return may_start | (types[:, None] == types), may_start


def softmax(scores: np.ndarray) -> np.ndarray:
    return _normalized(np.exp(scores - scores.max(1, keepdims=True)))


def _normalized(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(1, keepdims=True)


def _messages(scores: np.ndarray, continues: np.ndarray, step: Step, neutral: float) -> np.ndarray:
    """Runs `step` along scores (N, ..., K). Returns the message that reaches each word, in that shape.

    After a word where `continues` (N, ...) is false, the message is `neutral`. A block that begins inside a
    sentence doesn't know its first message. The first round guesses `neutral`, and later ones take the last
    message of the block before, until those converge. A chain forgets quickly, so two rounds are usual.
    """
    word_count = len(scores)
    blocks = max(1, min(word_count // _MIN_BLOCK_WORDS, _MAX_BLOCKS_TIMES_LABELS // scores.shape[-1]))
    length = ceil_div(word_count, blocks)

    def in_blocks(values: np.ndarray) -> np.ndarray:
        """From (N, ...) to (length, ..., blocks). The last block is filled up with the first words."""
        filled = np.concatenate([values, values[: blocks * length - word_count]])
        return np.ascontiguousarray(np.moveaxis(filled.reshape(blocks, length, *values.shape[1:]), 0, -1))

    block_scores = in_blocks(scores)
    block_continues = in_blocks(continues[..., None])
    messages = np.full((length + 1, *block_scores.shape[1:]), neutral, float)
    # How far a sentence reaches into a block from the one before. Later rounds redo only those positions.
    guessed_length = np.logical_and.accumulate(block_continues).reshape(length, -1).any(1).sum()
    for round in range(blocks):
        for position in range(guessed_length if round else length):
            next_messages = step(messages[position], block_scores[position])
            np.copyto(messages[position + 1], next_messages, where=block_continues[position])
        handed_over = messages[-1, ..., :-1]
        if blocks == 1 or np.allclose(messages[0, ..., 1:], handed_over, rtol=1e-9, atol=0):
            break
        messages[0, ..., 1:] = handed_over
    # With many labels, two copies that stay in the cache are faster than one that doesn't.
    by_block = np.moveaxis(messages[:-1], -1, 1).copy().swapaxes(0, 1)  # (blocks, length, ..., K)
    return by_block.reshape(-1, *scores.shape[1:])[:word_count]


class Crf:
    """A CRF over IOB2 labels, with all that decoding needs of its weights computed once."""

    def __init__(self, scores: CrfScores, labels: Sequence[str]) -> None:
        may_follow, self._may_start = allowed_transitions(labels)
        self.transitions = np.where(may_follow, scores.transitions, _FORBIDDEN).astype(float)
        self.start = np.where(self._may_start, scores.start, _FORBIDDEN)
        self.end = scores.end
        self.weights = np.exp(self.transitions - self.transitions.max())
        self._both_directions = np.stack([self.weights.T, self.weights])

        self._to_starting = self.transitions[:, self._may_start].T.copy()  # (O and the B- labels, from)
        self._largest_gap = np.ptp(self._to_starting)
        # The I- label that may follow each label. For O, which has none, its score is forbidden.
        to_inside = np.where(self._may_start, _FORBIDDEN, self.transitions)
        self._continuation = to_inside.argmax(1)
        self._continuation_scores = to_inside.max(1, keepdims=True)

    def sum_step(self, messages: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Sums the paths' weights, forwards and backwards at once: (2, K, blocks)."""
        totals = messages * weights
        return self._both_directions @ (totals / totals.sum(1, keepdims=True))

    def max_step(self, messages: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Goes backwards, keeping the score of the best path from each label, less a constant."""
        totals = messages + scores
        if len(totals) <= _FEW_LABELS:
            best = (self.transitions[:, :, None] + totals).max(1)
        else:
            best = np.maximum(
                self._best_new_start(totals), self._continuation_scores + totals[self._continuation]
            )
        return best - best[0]

    def _best_new_start(self, totals: np.ndarray) -> np.ndarray:
        """Returns (K, blocks): the best path that goes on with O or a B- label, without trying every pair.

        A label is skipped if it trails the best by more than the largest gap between two transition scores.
        """
        starting = totals[self._may_start].T  # (blocks, O and the B- labels)
        blocks, labels = np.nonzero(starting >= starting.max(1, keepdims=True) - self._largest_gap)
        candidates = self._to_starting[labels] + starting[blocks, labels, None]
        first_of_block = np.searchsorted(blocks, np.arange(len(starting)))
        return np.maximum.reduceat(candidates, first_of_block).T


class Lattice:
    """All the legal tag sequences of some sentences, with their scores. There must be at least one word."""

    def __init__(self, emissions: np.ndarray, sentence_bounds: np.ndarray, crf: Crf) -> None:
        self._crf = crf
        self._is_first = np.zeros(len(emissions), bool)
        self._is_first[sentence_bounds[:-1]] = True
        self._is_last = np.append(self._is_first[1:], True)
        self._scores = emissions.astype(float)
        self._scores[self._is_first] += crf.start
        self._scores[self._is_last] += crf.end

        weights = np.exp(self._scores - self._scores.max(1, keepdims=True)) + _TINY
        both_directions = np.stack([weights, weights[::-1]], 1)
        continues = ~np.stack([self._is_last, self._is_first[::-1]], 1)
        messages = _messages(both_directions, continues, crf.sum_step, neutral=1)
        self._alpha = messages[:, 0]  # The weight of the paths that lead to each label, without its own.
        self._beta = weights * messages[::-1, 1]  # That of the label itself and the paths that go on from it.

    def viterbi(self) -> np.ndarray:
        """Returns the tags (N,) of each sentence's best path, which is legal even where scores are tied.

        Each tag is the best one to follow the tag before it. All words are decided at once from a guess
        of that tag, and a word is decided again whenever the tag before it changes.
        """
        backward = _messages(self._scores[::-1], ~self._is_first[::-1], self._crf.max_step, neutral=0)
        best_suffix = self._scores + backward[::-1]
        tags = best_suffix.argmax(1)
        pending = np.flatnonzero(~self._is_first)
        while len(pending):
            best = (self._crf.transitions[tags[pending - 1]] + best_suffix[pending]).argmax(1)
            changed = pending[best != tags[pending]]
            tags[pending] = best
            pending = changed[~self._is_last[changed]] + 1
        return tags

    def marginals(self) -> np.ndarray:
        """Returns (N, K): the probability of each label at each word."""
        return _normalized(self._alpha * self._beta)

    def conditionals(self, words: np.ndarray, previous_tags: np.ndarray) -> np.ndarray:
        """Returns (len(words), K): the probability of each label, given the tag of the word before."""
        return _normalized(self._crf.weights[previous_tags] * self._beta[words])
