"""Decoding in NumPy, against the enumeration of every path and against the textbook recursion."""

import itertools

import numpy as np
import pytest

from maskmill.annotations.tags import iob2_labels
from maskmill.tagging.viterbi import Crf, CrfScores, Lattice, allowed_transitions

LABELS = iob2_labels(["LOC", "PER"])
K = len(LABELS)


def best_tags(emissions, bounds, labels, crf):
    lattice = Lattice(emissions, bounds, Crf(crf, labels))
    tags = lattice.viterbi()
    return tags, lattice.marginals()[np.arange(len(tags)), tags]


def random_crf(rng, stickiness=0):
    crf = CrfScores(rng.normal(size=(K, K)) + stickiness * np.eye(K), *rng.normal(size=(2, K)))
    may_follow, may_start = allowed_transitions(LABELS)
    return crf, np.where(may_follow, crf.transitions, -np.inf), np.where(may_start, crf.start, -np.inf)


@pytest.mark.parametrize("seed", range(5))
def test_many_sentences_against_brute_force(seed):
    rng = np.random.default_rng(seed)
    crf, transitions, start = random_crf(rng)
    edges = np.append(0, np.cumsum(rng.integers(1, 6, 70)))
    emissions = rng.normal(size=(edges[-1], K)) * 3
    tags, confidence = best_tags(emissions, edges, LABELS, crf)
    for first, end in itertools.pairwise(edges):
        paths = np.array(list(itertools.product(range(K), repeat=end - first)))
        scores = emissions[np.arange(first, end), paths].sum(1) + start[paths[:, 0]] + crf.end[paths[:, -1]]
        weights = np.exp(scores + transitions[paths[:, :-1], paths[:, 1:]].sum(1))
        best = paths[weights.argmax()]
        assert tags[first:end].tolist() == best.tolist()
        np.testing.assert_allclose(
            confidence[first:end], weights @ (paths == best) / weights.sum(), atol=1e-6
        )


@pytest.mark.parametrize(("scale", "stickiness"), [(1, 0), (0.1, 30), (200, 0)])
def test_a_sentence_of_many_blocks_gets_its_best_path(scale, stickiness):
    rng = np.random.default_rng(0)
    crf, transitions, start = random_crf(rng, stickiness)
    emissions = rng.normal(size=(700, K)) * scale
    best = start + emissions[0]
    for scores in emissions[1:]:
        best = (best[:, None] + transitions).max(0) + scores
    tags, confidence = best_tags(emissions, np.array([0, 700]), LABELS, crf)
    ends, moves = start[tags[0]] + crf.end[tags[-1]], transitions[tags[:-1], tags[1:]].sum()
    assert ends + moves + emissions[np.arange(700), tags].sum() == pytest.approx((best + crf.end).max())
    assert (confidence > 0).all()


def test_tied_scores_give_a_legal_path():
    rng = np.random.default_rng(0)
    may_follow, may_start = allowed_transitions(LABELS)
    bounds = np.arange(0, 6001, 6)
    crf = CrfScores(np.zeros((K, K)), np.zeros(K), np.zeros(K))
    tags = Lattice(rng.integers(0, 2, (6000, K)), bounds, Crf(crf, LABELS)).viterbi().reshape(-1, 6)
    assert may_start[tags[:, 0]].all() and may_follow[tags[:, :-1], tags[:, 1:]].all()


@pytest.mark.parametrize("scale", [0.3, 5])
def test_many_types_get_the_textbooks_best_path(scale):
    rng = np.random.default_rng(0)
    labels = iob2_labels(map(str, range(40)))
    may_follow, may_start = allowed_transitions(labels)
    crf = CrfScores(rng.normal(size=(81, 81)), *rng.normal(size=(2, 81)))
    transitions = np.where(may_follow, crf.transitions, -np.inf)
    emissions = rng.normal(size=(300, 81)) * scale
    best = np.where(may_start, crf.start, -np.inf) + emissions[0]
    for scores in emissions[1:]:
        best = (best[:, None] + transitions).max(0) + scores
    tags, _ = best_tags(emissions, np.array([0, 300]), labels, crf)
    score = emissions[np.arange(300), tags].sum() + transitions[tags[:-1], tags[1:]].sum()
    assert crf.start[tags[0]] + score + crf.end[tags[-1]] == pytest.approx((best + crf.end).max())
