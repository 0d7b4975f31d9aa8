"""Decoding in NumPy, against the enumeration of every path, and the fast lattice against the plain one."""

import itertools

import numpy as np
import pytest

from maskmill.annotations.tags import iob2_labels
from maskmill.tagging.block_lattice import BlockLattice
from maskmill.tagging.viterbi import Crf, CrfScores, Lattice, allowed_transitions

LABELS = iob2_labels(["LOC", "PER"])
K = len(LABELS)


both_lattices = pytest.mark.parametrize("kind", [Lattice, BlockLattice])


def random_crf(rng, stickiness=0):
    crf = CrfScores(rng.normal(size=(K, K)) + stickiness * np.eye(K), *rng.normal(size=(2, K)))
    may_follow, may_start = allowed_transitions(LABELS)
    return crf, np.where(may_follow, crf.transitions, -np.inf), np.where(may_start, crf.start, -np.inf)


@both_lattices
@pytest.mark.parametrize("seed", range(3))
def test_many_sentences_against_brute_force(seed, kind):
    rng = np.random.default_rng(seed)
    crf, transitions, start = random_crf(rng)
    edges = np.append(0, np.cumsum(rng.integers(1, 6, 70)))
    emissions = rng.normal(size=(edges[-1], K)) * 3
    lattice = kind(emissions, edges, Crf(crf, LABELS))
    tags = lattice.viterbi()
    confidence = lattice.marginals(np.arange(len(tags)))[np.arange(len(tags)), tags]
    for first, end in itertools.pairwise(edges):
        paths = np.array(list(itertools.product(range(K), repeat=end - first)))
        scores = emissions[np.arange(first, end), paths].sum(1) + start[paths[:, 0]] + crf.end[paths[:, -1]]
        weights = np.exp(scores + transitions[paths[:, :-1], paths[:, 1:]].sum(1))
        best = paths[weights.argmax()]
        assert tags[first:end].tolist() == best.tolist()
        np.testing.assert_allclose(
            confidence[first:end], weights @ (paths == best) / weights.sum(), atol=1e-6
        )


@pytest.mark.parametrize("types", [2, 40])
@pytest.mark.parametrize("bounds", [[0, 700], [0, 1, 64, 70, 71, 400, 700]])
@pytest.mark.parametrize(("scale", "stickiness"), [(0.3, 0), (5, 0), (0.1, 30), (200, 0)])
def test_blocks_give_what_the_plain_lattice_does(types, bounds, scale, stickiness):
    rng = np.random.default_rng(0)
    labels = iob2_labels(map(str, range(types)))
    size = len(labels)
    crf = CrfScores(rng.normal(size=(size, size)) + stickiness * np.eye(size), *rng.normal(size=(2, size)))
    emissions = rng.normal(size=(700, size)) * scale
    plain, fast = (kind(emissions, np.array(bounds), Crf(crf, labels)) for kind in (Lattice, BlockLattice))
    words = np.arange(700)
    tags = plain.viterbi()
    assert fast.viterbi().tolist() == tags.tolist()
    np.testing.assert_allclose(fast.marginals(words), plain.marginals(words), atol=1e-7, equal_nan=False)
    np.testing.assert_allclose(fast.conditionals(words, tags), plain.conditionals(words, tags), atol=1e-7)


@both_lattices
def test_tied_scores_give_a_legal_path(kind):
    rng = np.random.default_rng(0)
    may_follow, may_start = allowed_transitions(LABELS)
    bounds = np.arange(0, 6001, 6)
    crf = CrfScores(np.zeros((K, K)), np.zeros(K), np.zeros(K))
    tags = kind(rng.integers(0, 2, (6000, K)), bounds, Crf(crf, LABELS)).viterbi().reshape(-1, 6)
    assert may_start[tags[:, 0]].all()
    assert may_follow[tags[:, :-1], tags[:, 1:]].all()
