import numpy as np
import pytest
from keras import ops

from trainer.pretraining.sampled_softmax import SampledSoftmax


@pytest.mark.parametrize("seed", range(3))
def test_over_all_its_sets_it_estimates_the_full_softmax_without_bias(seed):
    rng, shares = np.random.default_rng(seed), 1 / np.arange(1, 601) ** (0.5 * seed)
    sampled = SampledSoftmax(shares / shares.sum(), 100)
    assert all(len(set(chosen)) == len(chosen) > 90 for chosen in sampled.candidate_sets)
    values, words, bias = (rng.normal(size=shape).astype("f") for shape in ((1, 4), (600, 4), 600))
    logits, label = (values @ words.T + bias)[0], rng.integers(600, size=1, dtype=np.int32)
    losses = [
        sampled.loss(ops.array(values), words, bias, label, 1.0, n)
        for n in range(len(sampled.candidate_sets))
    ]
    assert np.exp(losses).mean() == pytest.approx(np.exp(logits - logits[label]).sum(), rel=1e-4)
