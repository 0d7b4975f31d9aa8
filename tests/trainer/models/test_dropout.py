import numpy as np
import pytest
import tensorflow as tf

from trainer.models.dropout import RowSeeds, dropout, fold


def test_dropout_drops_at_its_rate_and_independently():
    seed = tf.constant(7, tf.uint32)
    first, second = (np.asarray(dropout(tf.ones((500, 400)), 0.2, fold(seed, n))) for n in (0, 1))
    assert set(np.unique(first)) == {0, 1.25} and (first == 0).mean() == pytest.approx(0.2, abs=0.004)
    for other in (second, np.roll(first, 1, 0), np.roll(first, 1, 1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.01


def test_rows_with_seeds_of_their_own_get_the_draws_of_their_groups():
    seeds = tf.constant([[3], [3], [9]], tf.uint32)
    together = dropout(tf.ones((3, 50)), 0.5, fold(RowSeeds(seeds, tf.constant([[0], [1], [0]])), 4))
    apart = [dropout(tf.ones((rows, 50)), 0.5, fold(seeds[at, 0], 4)) for rows, at in ((2, 0), (1, 2))]
    assert (together.numpy() == np.concatenate(apart)).all()
