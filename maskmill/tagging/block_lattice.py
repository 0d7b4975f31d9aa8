"""A `Lattice` for many words. They are cut into blocks that advance together, one position at a time.

So the Python loop runs over the positions of a block, and not over all the words. Arrays are (L, K, B): L
positions, K labels and B blocks, which go last because NumPy is fast only along a long axis.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Literal

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.tagging.viterbi import FORBIDDEN, TINY, Crf, Lattice

_MIN_BLOCK_WORDS = 64
_MAX_BLOCKS_TIMES_LABELS = 1 << 15  # Caps the size of the arrays of one step.
_FEW_LABELS = 32  # Up to this many, trying every pair of labels is faster than pruning.
_CHECK_EVERY = 8  # Positions.

Advance = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes the messages to a position and its scores, both (K, B). Returns the messages to the next."""


def _agree(one: np.ndarray, other: np.ndarray) -> bool:
    return bool((np.abs(one - other) <= 1e-9 * np.abs(other)).all())


def _pass_messages(
    scores: np.ndarray, continues: np.ndarray, advance: Advance, neutral: float, direction: Literal[1, -1]
) -> np.ndarray:
    """Runs `advance` along the text, forwards or backwards. Returns the message that reaches each word.

    After a word where `continues` (L, 1, B) is false, the message is `neutral`. A block that begins inside a
    sentence doesn't know its first message. The first round guesses `neutral`, and later ones take the last
    message of the block before. A chain forgets quickly, so they soon agree with the round before, and stop.
    """
    scores = scores[::direction]
    continues = continues[::direction]
    length, _, blocks = scores.shape
    messages = np.full((length + 1, *scores.shape[1:]), neutral, float)
    for round in range(blocks):
        for position in range(length):
            advanced = np.where(continues[position], advance(messages[position], scores[position]), neutral)
            if round and position % _CHECK_EVERY == 0 and _agree(advanced, messages[position + 1]):
                break
            messages[position + 1] = advanced
        handed_over = np.roll(messages[-1], direction, axis=1)
        if _agree(messages[0], handed_over):
            break
        messages[0] = handed_over
    return messages[:-1][::direction]


def _sum_paths(transition_weights: np.ndarray) -> Advance:
    def advance(messages: np.ndarray, weights: np.ndarray) -> np.ndarray:
        reached = transition_weights @ (messages * weights)
        return reached / reached[0]

    return advance


def _best_paths(crf: Crf) -> Advance:
    """Goes backwards, keeping the score of the best path from each label, less a constant.

    With many labels, one that starts something is skipped if it trails the best such by more than the
    largest gap between two transition scores. Each label has at most one I- that may follow it.
    """
    to_starting = crf.transitions[:, crf.may_start].T.copy()  # (O and the B- labels, from)
    largest_gap = np.ptp(to_starting)
    to_inside = np.where(crf.may_start, FORBIDDEN, crf.transitions)
    continuation = to_inside.argmax(1)
    continuation_scores = to_inside.max(1, keepdims=True)

    def advance(messages: np.ndarray, scores: np.ndarray) -> np.ndarray:
        totals = messages + scores
        starting = totals[crf.may_start]
        if len(totals) <= _FEW_LABELS:
            best_start = (to_starting[:, :, None] + starting[:, None]).max(0)
        else:
            blocks, labels = np.nonzero((starting >= starting.max(0) - largest_gap).T)
            candidates = to_starting[labels] + starting[labels, blocks, None]
            first_of_block = np.searchsorted(blocks, np.arange(totals.shape[1]))
            best_start = np.maximum.reduceat(candidates, first_of_block).T
        best = np.maximum(best_start, continuation_scores + totals[continuation])
        return best - best[0]

    return advance


class BlockLattice(Lattice):
    def __init__(self, emissions: np.ndarray, sentence_bounds: np.ndarray, crf: Crf) -> None:
        super().__init__(emissions, sentence_bounds, crf)
        word_count, label_count = emissions.shape
        self._blocks = max(1, min(word_count // _MIN_BLOCK_WORDS, _MAX_BLOCKS_TIMES_LABELS // label_count))
        self._length = ceil_div(word_count, self._blocks)
        self._block_scores = self._in_blocks(self._scores)

        self._is_bound = np.zeros(word_count + 1, bool)
        self._is_bound[sentence_bounds] = True
        self._has_previous = self._in_blocks(~self._is_bound[:-1, None])
        self._has_next = self._in_blocks(~self._is_bound[1:, None])

    def _in_blocks(self, values: np.ndarray) -> np.ndarray:
        """From (N, K) to (L, K, B). The last blocks are filled up with zeros."""
        filling = np.zeros((self._blocks * self._length - len(values), values.shape[1]), values.dtype)
        filled = np.concatenate([values, filling]).reshape(self._blocks, self._length, -1)
        return np.ascontiguousarray(filled.transpose(1, 2, 0))

    def _at(self, values: np.ndarray, words: np.ndarray) -> np.ndarray:
        """From (L, K, B) to (len(words), K)."""
        blocks, positions = np.divmod(words, self._length)
        return values[positions, :, blocks]

    def viterbi(self) -> np.ndarray:
        """Each tag is the best one to follow the tag before it, so the path is legal even among ties.

        All words are first decided as if they followed an O, and again whenever the tag before them changes.
        """
        transitions = self._crf.transitions
        backward = _pass_messages(self._block_scores, self._has_previous, _best_paths(self._crf), 0, -1)
        best_suffix = self._block_scores + backward
        after_outside = best_suffix + transitions[0, :, None] * self._has_previous
        tags = after_outside.argmax(1).T.ravel()[: len(self._scores)]
        changed = np.flatnonzero(tags)
        while len(pending := changed[~self._is_bound[changed + 1]] + 1):
            best = (transitions[tags[pending - 1]] + self._at(best_suffix, pending)).argmax(1)
            changed = pending[best != tags[pending]]
            tags[pending] = best
        return tags

    def _forward(self, words: np.ndarray) -> np.ndarray:
        return self._at(self._alpha_and_beta[0], words)

    def _backward(self, words: np.ndarray) -> np.ndarray:
        return self._at(self._alpha_and_beta[1], words)

    @cached_property
    def _alpha_and_beta(self) -> tuple[np.ndarray, np.ndarray]:
        transitions = self._crf.weights
        weights = np.exp(self._block_scores - self._block_scores.max(1, keepdims=True))
        weights += TINY
        alpha = _pass_messages(weights, self._has_next, _sum_paths(transitions.T), 1, 1)
        return alpha, weights * _pass_messages(weights, self._has_previous, _sum_paths(transitions), 1, -1)
