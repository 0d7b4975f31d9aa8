"""Viterbi and forward-backward for a linear-chain CRF, in NumPy, as in a textbook.

`block_lattice` computes the same much faster for many words. Shapes: N words, K labels.
"""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

FORBIDDEN = -1e30
TINY = 1e-100  # No label's weight is less, so that no sentence is left without a path.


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


def normalized(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(1, keepdims=True)


def softmax(scores: np.ndarray) -> np.ndarray:
    return normalized(np.exp(scores - scores.max(1, keepdims=True)))


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -logits))


class Crf:
    """A CRF over IOB2 labels, with the transitions that IOB2 forbids ruled out."""

    def __init__(self, scores: CrfScores, labels: Sequence[str]) -> None:
        may_follow, self.may_start = allowed_transitions(labels)
        self.transitions = np.where(may_follow, scores.transitions, FORBIDDEN).astype(float)
        self.start = np.where(self.may_start, scores.start, FORBIDDEN)
        self.end = scores.end
        self.weights = np.exp(self.transitions - self.transitions.max())


class Lattice:
    """All the legal tag sequences of some sentences, with their scores. There must be at least one word."""

    def __init__(self, emissions: np.ndarray, sentence_bounds: np.ndarray, crf: Crf) -> None:
        self._crf = crf
        self._bounds = sentence_bounds
        self._scores = emissions.astype(float)  # (N, K)
        self._scores[sentence_bounds[:-1]] += crf.start
        self._scores[sentence_bounds[1:] - 1] += crf.end

    def viterbi(self) -> np.ndarray:
        """Returns the tags (N,) of each sentence's best path."""
        transitions = self._crf.transitions
        # The score of the best path from each label of each word to the end of its sentence.
        best_suffix = self._scores.copy()
        tags = np.zeros(len(best_suffix), np.int64)
        for start, end in pairwise(self._bounds.tolist()):
            for later, earlier in pairwise(best_suffix[start:end][::-1]):
                earlier += np.maximum.reduce(transitions + later, 1)
            tag = tags[start] = best_suffix[start].argmax()
            for word in range(start + 1, end):
                tag = tags[word] = (transitions[tag] + best_suffix[word]).argmax()
        return tags

    def marginals(self, words: np.ndarray) -> np.ndarray:
        """Returns (len(words), K): the probability of each label at each of these words."""
        return normalized(self._forward(words) * self._backward(words))

    def conditionals(self, words: np.ndarray, previous_tags: np.ndarray) -> np.ndarray:
        """Returns (len(words), K): the probability of each label, given the tag of the word before."""
        return normalized(self._crf.weights[previous_tags] * self._backward(words))

    def _forward(self, words: np.ndarray) -> np.ndarray:
        """Returns the weight of the paths that lead to each label, without its own, times any factor."""
        return self._alpha_and_beta[0][words]

    def _backward(self, words: np.ndarray) -> np.ndarray:
        """Returns the weight of each label and the paths that go on from it, times any factor."""
        return self._alpha_and_beta[1][words]

    @cached_property
    def _alpha_and_beta(self) -> tuple[np.ndarray, np.ndarray]:
        transitions = self._crf.weights
        weights = np.exp(self._scores - self._scores.max(1, keepdims=True)) + TINY
        alpha = np.ones_like(weights)
        beta = weights.copy()
        for start, end in pairwise(self._bounds.tolist()):
            for word in range(start + 1, end):
                reached = (alpha[word - 1] * weights[word - 1]).dot(transitions)
                alpha[word] = reached / reached[0]  # Any label may lead to the first, O, so this is no 0.
            for later, earlier in pairwise(beta[start:end][::-1]):
                onward = transitions.dot(later)
                earlier *= onward / onward[0]
        return alpha, beta
