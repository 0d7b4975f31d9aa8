"""The optimizer against Keras's, and on its edges."""

from types import SimpleNamespace

import keras
import numpy as np
import pytest
import tensorflow as tf

from trainer.training.optimizer import Optimizer
from trainer.training.options import TrainingOptions
from trainer.training.trainable import Task


def optimizer_for(values, scales_loss=False, **task):
    weights = {name: keras.Variable(value) for name, value in values.items()}
    task = SimpleNamespace(**vars(Task) | {"weights": weights, "steps": 10} | task)
    return Optimizer(
        task, TrainingOptions(learning_rate=0.01, warmup=0.2, weight_decay=0.1), scales_loss, "int64"
    ), weights


def test_adamw_matches_keras():
    rng = np.random.default_rng(0)
    values = {"matrix": rng.normal(size=(3, 4)).astype("f"), "bias": rng.normal(size=4).astype("f")}
    ours, weights = optimizer_for(values)
    copies = [keras.Variable(value, name=name) for name, value in values.items()]
    theirs = keras.optimizers.AdamW(weight_decay=0.1, epsilon=1e-9, global_clipnorm=1.0)
    theirs.exclude_from_weight_decay(var_names=["bias"])
    for step, share in enumerate([1 / 2, 1, *(n / 9 for n in range(8, 0, -1))]):
        gradients = [tf.constant(rng.normal(size=value.shape) * 0.3, tf.float32) for value in values.values()]
        theirs.learning_rate = 0.01 * share
        theirs.apply(gradients, copies)
        ours.apply(gradients, tf.constant(1.0), step)
    for weight, copy in zip(weights.values(), copies, strict=True):
        np.testing.assert_allclose(weight.numpy(), copy.numpy(), atol=1e-5)


def test_active_rows_train_as_they_would_in_the_whole_table():
    table, rows = np.arange(12, dtype="f").reshape(6, 2), np.array([1, 4])
    (sparse, some), (dense, every) = (
        optimizer_for({"t": table}, active_rows={"t": rows}),
        optimizer_for({"t": table}),
    )
    gradient = np.array([[1, -2], [3, 4]], "f")
    sparse.apply([gradient], tf.constant(1.0), 0)
    dense.apply([tf.scatter_nd(rows[:, None], gradient, (6, 2))], tf.constant(1.0), 0)
    np.testing.assert_allclose(some["t"].numpy()[rows], every["t"].numpy()[rows])
    assert (np.delete(some["t"].numpy(), rows, 0) == np.delete(table, rows, 0)).all()


def test_an_overflow_skips_the_step_and_halves_the_loss_scale():
    optimizer, _ = optimizer_for({"w": np.ones((2, 2), "f")}, scales_loss=True)
    before = {name: variable.numpy() for name, variable in optimizer.state().items()}
    optimizer.apply([tf.fill((2, 2), np.inf)], tf.constant(1.0), 3)
    before["loss_scale"] /= 2
    assert all((variable.numpy() == before[name]).all() for name, variable in optimizer.state().items())


def test_the_trapezoid_rises_holds_and_falls():
    optimizer, _ = optimizer_for({}, schedule="trapezoid")
    shares = [float(optimizer.learning_rate(step)) / 0.01 for step in range(10)]
    np.testing.assert_allclose(shares, [0.5, 1, 1, 1, 1, 1, 0.8, 0.6, 0.4, 0.2], rtol=1e-6)


@pytest.mark.parametrize("shape", [(8, 24), (24, 8)])
def test_muon_steps_along_the_gradients_singular_vectors_about_equally(shape):
    gradient = (np.random.default_rng(0).normal(size=shape) * np.linspace(0.1, 1, shape[1])).astype("f")
    optimizer, weights = optimizer_for({"w": np.zeros(shape, "f")}, muon_weights=["w"])
    optimizer.apply([tf.fill(shape, np.nan)], tf.constant(1.0), 1)  # Which must leave no trace.
    optimizer.apply([tf.constant(gradient)], tf.constant(1.0), 1)
    left, _, right = np.linalg.svd(gradient, full_matrices=False)
    along = left.T @ weights["w"].numpy() @ right.T / (-0.01 * 0.2 * 24**0.5)
    assert np.abs(along - np.eye(8)).max() < 0.35 and np.abs(along - np.diag(np.diag(along))).max() < 1e-3
