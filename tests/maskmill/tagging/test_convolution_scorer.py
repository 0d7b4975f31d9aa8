"""The cache of word vectors. tests/trainer/ner/test_cnn.py has the scorer with a real network."""

import numpy as np

from maskmill.tagging.convolution_scorer import SUBWORDS, WordVectors, subword_offsets


def test_a_word_is_read_from_its_first_subword_to_its_last():
    counts = np.arange(1, 200)
    for count, offsets in zip(counts, subword_offsets(counts), strict=True):
        assert offsets[0] == 0
        assert offsets[-1] == count - 1
        assert len(set(offsets)) == min(count, SUBWORDS)


def test_a_vector_is_computed_once_until_the_cache_is_full():
    computed = []

    def compute(inputs):
        computed.extend(inputs["subword_ids"][:, 0])
        return inputs["subword_ids"][:, :2].astype(np.float32)

    vectors = WordVectors(compute, capacity=100)

    def check(words):
        ids = np.zeros((len(words), SUBWORDS), np.int32)
        ids[:, 0] = words
        assert np.array_equal(vectors(ids), ids[:, :2])

    random = np.random.default_rng(0)
    for _ in range(50):
        check(random.integers(100, size=40))
    assert sorted(computed) == list(range(100))
    for _ in range(50):
        check(random.integers(10_000, size=40))
        assert len(vectors._cache) <= 100 + 40
