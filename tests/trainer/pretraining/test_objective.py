"""The public loss and metrics against their formulas, and in Keras."""

import keras
import numpy as np
import pytest
import tensorflow as tf

import trainer
from tests import toy
from trainer import MaskedPenalizedSparseCategoricalCrossentropy as Loss
from trainer import PooledPerplexity, masked_perplexity


def by_hand(label, p, penalty):
    """The loss, the masked perplexity and the pooled perplexity."""
    cross, entropy, every = [], [], []
    for row, distributions in zip(label, p, strict=True):
        chosen = [(y, d) for (y, s), d in zip(row, distributions, strict=True) if s]
        losses = [-np.log(d[y]) for y, d in chosen]
        cross.append(sum(losses) / (len(chosen) + 1e-6))
        entropy.append(sum(-(d * np.log(d)).sum() for _, d in chosen) / (len(chosen) + 1e-6))
        every += losses
    return (
        np.mean(np.array(cross) - penalty * np.array(entropy)),
        np.mean(np.exp(cross)),
        np.exp(np.mean(every)),
    )


@pytest.mark.parametrize("seed", range(5))
def test_loss_and_metrics_match_the_formulas(seed):
    rng = np.random.default_rng(seed)
    logits = 2 * rng.normal(size=(4, 9, 7)).astype("f")
    p = np.exp(logits) / np.exp(logits).sum(-1, keepdims=True)
    label = np.stack([rng.integers(7, size=(4, 9)), rng.random((4, 9)) < 0.4], -1)
    label[0, :, 1] = 0
    loss, masked, pooled = by_hand(label, p, 0.3)
    assert float(Loss(0.3)(label, p)) == pytest.approx(loss, rel=1e-5)
    assert float(Loss(0.3, from_logits=True)(label, logits)) == pytest.approx(loss, rel=1e-5)
    assert float(masked_perplexity(label, p)) == pytest.approx(masked, rel=1e-5)
    assert float(masked_perplexity(label, logits, from_logits=True)) == pytest.approx(masked, rel=1e-5)
    assert float(PooledPerplexity()(label, p)) == pytest.approx(pooled, rel=1e-5)


def test_the_worked_example():
    label = np.array([[[0, 1], [0, 0], [0, 0]], [[0, 1]] * 3])
    p = np.array([[[1, 0]] * 3, [[np.exp(-4), 1 - np.exp(-4)]] * 3], "f")
    assert float(masked_perplexity(label, p)) == pytest.approx(27.80, abs=0.005)
    assert float(PooledPerplexity()(label, p)) == pytest.approx(20.09, abs=0.005)


def test_a_probability_of_zero_gives_finite_loss_and_gradient():
    p = tf.constant([[[0.0, 1.0], [0.0, 1.0]]])
    with tf.GradientTape() as tape:
        tape.watch(p)
        loss = Loss(0.1)(np.array([[[0, 1], [0, 0]]]), p)
    assert np.isfinite([loss, masked_perplexity(np.array([[[0, 1], [0, 0]]]), p)]).all()
    assert np.isfinite(tape.gradient(loss, p)).all()


@pytest.mark.parametrize("mask_zero", [False, True])
def test_plain_fit_save_and_load(dataset, tmp_path, mask_zero):
    ids, segments = keras.Input((16,), dtype="int64"), keras.Input((16,), dtype="int64")
    hidden = keras.layers.Embedding(len(toy.PIECES), 8, mask_zero=mask_zero)(ids)
    tokens = keras.layers.Dense(len(toy.PIECES), "softmax", name="tokens")(hidden)
    follows = keras.layers.Dense(1, "sigmoid")(keras.ops.cast(segments, "float32"))
    model = keras.Model((ids, segments), (tokens, follows))
    model.compile(
        "adam", (Loss(0.2), "binary_crossentropy"), metrics=([masked_perplexity, PooledPerplexity()], [])
    )
    data = trainer.load_dataset(dataset, "train", 32)
    history = model.fit(data, epochs=3, verbose=0).history
    assert history["tokens_pooled_perplexity"][-1] < history["tokens_pooled_perplexity"][0]
    model.save(tmp_path / "model.keras")
    again = keras.models.load_model(tmp_path / "model.keras")
    assert again.evaluate(data, verbose=0) == pytest.approx(model.evaluate(data, verbose=0))
