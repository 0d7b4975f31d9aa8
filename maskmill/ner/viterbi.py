"""The best tags of many sentences end to end, and their marginal probabilities."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from maskmill.annotations.tags import allowed_moves
from maskmill.base.arithmetic import ceil_div

_FORBIDDEN = -1e30
_SHORTEST_BLOCK = 64
_MOVES_AT_ONCE = 1 << 20  # Blocks times pairs of tags.

Step = Callable[[np.ndarray], np.ndarray]
"""From the scores (K, blocks) of the paths that end in each tag to those that lead to each next tag."""


class CrfScores(NamedTuple):
    """As they are stored: moves that IOB2 forbids are ruled out when decoding."""

    transitions: np.ndarray  # (from, to)
    start: np.ndarray
    end: np.ndarray


def _best_step(transitions: np.ndarray) -> Step:
    return lambda scores: (scores[:, None] + transitions[:, :, None]).max(0)


def _summing_step(transitions: np.ndarray) -> Step:
    weights = np.exp(transitions.T - transitions.max())
    return lambda scores: np.log(weights @ np.exp(scores) + np.finfo(float).tiny)


def _messages(scores: np.ndarray, is_last: np.ndarray, step: Step) -> np.ndarray:
    """(N, K): for each tag, the paths that lead to it within its sentence, but for a constant.

    The sequence is cut into blocks that advance together, so a long sentence costs no more than short ones.
    A block that begins inside a sentence starts from a guess, and then from what the block before it found,
    until nothing changes. A chain forgets quickly, so two rounds are usual.
    """
    count, tags = scores.shape
    blocks = max(1, min(count // _SHORTEST_BLOCK, _MOVES_AT_ONCE // tags**2))
    length = ceil_div(count, blocks)
    padding = blocks * length - count
    own = np.pad(scores, ((0, padding), (0, 0))).reshape(blocks, length, tags).transpose(1, 2, 0).copy()
    goes_on = np.pad(~is_last, (0, padding)).reshape(blocks, length).T
    incoming = np.zeros((length + 1, tags, blocks))
    for _ in range(blocks):
        for at in range(length):
            total = incoming[at] + own[at]
            incoming[at + 1] = step(total - total.max(0)) * goes_on[at]
        if np.allclose(incoming[0, :, 1:], incoming[-1, :, :-1], rtol=0, atol=1e-7):
            break
        incoming[0, :, 1:] = incoming[-1, :, :-1]
    return incoming[:-1].transpose(2, 0, 1).reshape(-1, tags)[:count]


def _softmax(scores: np.ndarray) -> np.ndarray:
    weights = np.exp(scores - scores.max(1, keepdims=True))
    return weights / weights.sum(1, keepdims=True)


def best_tags(
    emissions: np.ndarray, edges: np.ndarray, labels: list[str], crf: CrfScores | None
) -> tuple[np.ndarray, np.ndarray]:
    """For emissions (N, K) of sentences that lie between `edges`: the tags (N,), and the chance of each."""
    best = summed = emissions
    if crf is not None and len(emissions):
        may_follow, may_start = allowed_moves(labels)
        transitions = np.where(may_follow, crf.transitions, _FORBIDDEN).astype(float)
        scores, is_last = emissions.astype(float), np.zeros(len(emissions), bool)
        is_last[edges[1:] - 1] = True
        scores[edges[:-1]] += np.where(may_start, crf.start, _FORBIDDEN)
        scores[is_last] += crf.end
        is_first = np.roll(is_last, 1)
        best, summed = (
            scores
            + _messages(scores, is_last, step(transitions))
            + _messages(scores[::-1], is_first[::-1], step(transitions.T))[::-1]
            for step in (_best_step, _summing_step)
        )
    tags = best.argmax(1)
    return tags, _softmax(summed)[np.arange(len(tags)), tags]
