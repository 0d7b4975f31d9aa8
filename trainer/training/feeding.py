"""Feeding a task's batches to the devices, and shutting the input pipeline down afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import tensorflow as tf

from trainer.backends.contract import Devices
from trainer.training.trainable import Task
from trainer.types import Batch, Tensor


def without_autotuning(dataset: tf.data.Dataset) -> tf.data.Dataset:
    """Turn tf.data's autotuner off. Dropping an iterator waits for it, and it sleeps for up to a minute."""
    options = tf.data.Options()
    options.autotune.enabled = False
    return dataset.with_options(options)


@contextmanager
def feeding(task: Task, start: int, devices: Devices, batch_size: int) -> Iterator[Iterator[Batch]]:
    """Provide an iterator over the batches that follow `start` finished steps.

    On exit the dataset is told to end, and the iterator is drained. An iterator that is simply dropped holds
    the GIL while it waits for its threads, which is a deadlock if one of them is calling Python.
    """
    with tf.device("CPU"):
        is_open = tf.Variable(True)

    def still_open(_: object) -> Tensor:
        return is_open.read_value()

    def closable_batches(first_row: int, row_count: int) -> tf.data.Dataset:
        dataset = task.batches(start, first_row, row_count).take_while(still_open)
        # `flat_map` ends the dataset's threads when it runs out, and `filter` keeps it from starting again.
        return without_autotuning(tf.data.Dataset.range(1).filter(still_open).flat_map(lambda _: dataset))

    batches = devices.distribute(closable_batches, batch_size)
    try:
        yield batches
    finally:
        is_open.assign(False)
        with suppress(tf.errors.OpError):
            for _ in batches:
                pass
