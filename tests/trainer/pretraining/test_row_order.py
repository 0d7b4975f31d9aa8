"""Which dataset each row of a mixture comes from."""

import numpy as np
import pytest

from trainer.pretraining.row_order import RowOrder


def random_weights(seed):
    rng = np.random.default_rng(seed)
    return 10 ** rng.uniform(0, rng.choice([1, 4, 12]), rng.integers(1, 6))


@pytest.mark.parametrize(
    "weights", [(47_542, 1), (1, 100_000), (1e308, 1e308, 1e-300), *map(random_weights, range(40))]
)
def test_shares_match_the_weights_at_any_ratio_and_over_any_stretch(weights):
    order = RowOrder(list(weights))
    relative = np.array(weights) / max(weights)
    shares = relative / relative.sum()
    for rows in (0, 1, 50, 777, 10**6, 10**13):
        taken = order.rows_taken(rows)
        assert taken.sum() == rows
        np.testing.assert_allclose(taken, rows * shares, rtol=0.01, atol=2)


@pytest.mark.parametrize("seed", range(20))
def test_any_stretch_is_the_same_as_when_reading_from_the_start(seed):
    order = RowOrder(random_weights(seed).tolist())
    whole = order.datasets_at(0, 25_000)
    for start in np.random.default_rng(seed).integers(24_000, size=20):
        assert (order.datasets_at(start, 100) == whole[start : start + 100]).all()


@pytest.mark.parametrize(
    ("weights", "cycle"),
    [
        ((3, 1), [0, 0, 1, 0]),
        ((0.2, 0.3), [1, 0, 1, 0, 1]),
        ((1, 1, 1), [0, 1, 2]),
        ((0.7, 0.1, 0.2), [0, 0, 2, 0, 0, 1, 0, 2, 0, 0]),
    ],
)
def test_stored_runs_keep_their_order(weights, cycle):
    assert RowOrder(weights).datasets_at(10**7 * len(cycle), 3 * len(cycle)).tolist() == 3 * cycle
