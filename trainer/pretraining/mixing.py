"""Interleaving streams of records with tf.data, in the order of a `RowOrder`."""

from collections.abc import Iterator, Sequence
from itertools import count

import numpy as np
import tensorflow as tf

from trainer.pretraining.row_order import RowOrder

_ORDER_BLOCK = 8192  # Rows whose datasets are computed in one call.


def mixed(streams: Sequence[tf.data.Dataset], order: RowOrder, skip: int = 0) -> tf.data.Dataset:
    """Return the mixture from its row `skip` on. Each stream must begin at its share of those rows."""
    if len(streams) == 1:
        return streams[0]

    def blocks_of_choices() -> Iterator[np.ndarray]:
        return (order.datasets_at(row, _ORDER_BLOCK) for row in count(skip, _ORDER_BLOCK))

    signature = tf.TensorSpec([None], tf.int64)
    choices = tf.data.Dataset.from_generator(blocks_of_choices, output_signature=signature).unbatch()
    mixture = tf.data.Dataset.choose_from_datasets(streams, choices)
    # TensorFlow keeps no reference to these, and forgets a generator once its dataset is garbage.
    mixture.kept_alive = choices, streams
    return mixture
