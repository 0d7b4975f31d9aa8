"""Viterbi and forward-backward for a linear-chain CRF, in NumPy, on many sentences end to end.

Shapes: N words, K labels.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from maskmill.base.arithmetic import ceil_div

_FORBIDDEN = -1e30
_MIN_BLOCK_WORDS = 64
_MAX_STEP_SIZE = 1 << 20  # Blocks times pairs of labels.

Step = Callable[[np.ndarray], np.ndarray]
"""Takes the scores (K, blocks) of the paths that end in each label to those that lead to each next label."""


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
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def _max_step(transitions: np.ndarray) -> Step:
    return lambda scores: (scores[:, None] + transitions[:, :, None]).max(0)


def _sum_step(transitions: np.ndarray) -> Step:
    weights = np.exp(transitions.T - transitions.max())
    return lambda scores: np.log(weights @ np.exp(scores) + np.finfo(float).tiny)


def _messages(scores: np.ndarray, is_last: np.ndarray, step: Step) -> np.ndarray:
    """Returns (N, K): the score of the paths that lead to each label within its sentence, less a constant.

    The words are cut into blocks that advance together, so a long sentence costs no more than short ones.
    A block that begins inside a sentence starts from a guess, and then from what the block before it found,
    until nothing changes. A chain forgets its past quickly, so two rounds are usual.
    """
    word_count, label_count = scores.shape
    blocks = max(1, min(word_count // _MIN_BLOCK_WORDS, _MAX_STEP_SIZE // label_count**2))
    length = ceil_div(word_count, blocks)
    padding = blocks * length - word_count
    padded = np.pad(scores, ((0, padding), (0, 0))).reshape(blocks, length, label_count)
    emissions = padded.transpose(1, 2, 0).copy()  # (length, K, blocks)
    continues = np.pad(~is_last, (0, padding)).reshape(blocks, length).T  # (length, blocks)

    messages = np.zeros((length + 1, label_count, blocks))
    for _ in range(blocks):
        for position in range(length):
            totals = messages[position] + emissions[position]
            messages[position + 1] = step(totals - totals.max(0)) * continues[position]
        handed_over = messages[-1, :, :-1]
        if np.allclose(messages[0, :, 1:], handed_over, rtol=0, atol=1e-7):
            break
        messages[0, :, 1:] = handed_over
    return messages[:-1].transpose(2, 0, 1).reshape(-1, label_count)[:word_count]


class Lattice:
    """All the legal tag sequences of some sentences, with their scores. There must be at least one word."""

    def __init__(
        self, emissions: np.ndarray, sentence_bounds: np.ndarray, labels: Sequence[str], crf: CrfScores
    ) -> None:
        may_follow, may_start = allowed_transitions(labels)
        self._transitions = np.where(may_follow, crf.transitions, _FORBIDDEN).astype(float)
        self._is_first = np.zeros(len(emissions), bool)
        self._is_first[sentence_bounds[:-1]] = True
        self._is_last = np.roll(self._is_first, -1)
        self._scores = emissions.astype(float)
        self._scores[self._is_first] += np.where(may_start, crf.start, _FORBIDDEN)
        self._scores[self._is_last] += crf.end
        self._log_beta = self._suffix_scores(_sum_step)

    def _suffix_scores(self, step: Callable[[np.ndarray], Step]) -> np.ndarray:
        """Returns (N, K): each label's own score, and that of the paths from it to its sentence's end."""
        backward = _messages(self._scores[::-1], self._is_first[::-1], step(self._transitions.T))
        return self._scores + backward[::-1]

    def viterbi(self) -> np.ndarray:
        """Returns the tags (N,) of each sentence's best path, which is legal even where scores are tied.

        Each tag is the best one to follow the tag before it. All words are decided at once from a guess
        of that tag, and a word is decided again whenever the tag before it changes.
        """
        best_suffix = self._suffix_scores(_max_step)
        tags = best_suffix.argmax(1)
        pending = np.flatnonzero(~self._is_first)
        while len(pending):
            best = (self._transitions[tags[pending - 1]] + best_suffix[pending]).argmax(1)
            changed = pending[best != tags[pending]]
            tags[pending] = best
            pending = changed[~self._is_last[changed]] + 1
        return tags

    def marginals(self) -> np.ndarray:
        """Returns (N, K): the probability of each label at each word."""
        log_alpha = _messages(self._scores, self._is_last, _sum_step(self._transitions))
        return softmax(log_alpha + self._log_beta)

    def conditionals(self, words: np.ndarray, previous_tags: np.ndarray) -> np.ndarray:
        """Returns (len(words), K): the probability of each label, given the tag of the word before."""
        return softmax(self._transitions[previous_tags] + self._log_beta[words])
