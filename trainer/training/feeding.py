"""A task's batches on the devices, for the length of a run."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import tensorflow as tf

from trainer.backends.contract import Devices
from trainer.training.trainable import Task
from trainer.types import Batch, Tensor


@contextmanager
def feeding(task: Task, start: int, devices: Devices, batch_size: int) -> Iterator[Iterator[Batch]]:
    """The batches after `start` steps. They are shut off and run dry at the end: an iterator that is simply
    dropped holds the GIL while it waits for its threads, and waits for ever if one of them calls Python."""
    with tf.device("CPU"):
        is_open = tf.Variable(True)

    def goes_on(_: object) -> Tensor:
        return is_open.read_value()

    def while_open(first: int, count: int) -> tf.data.Dataset:
        own = task.batches(start, first, count).take_while(goes_on)
        # `flat_map` ends the threads of `own` when it runs out, and `filter` keeps it from starting again.
        return tf.data.Dataset.range(1).filter(goes_on).flat_map(lambda _: own)

    batches = devices.distribute(while_open, batch_size)
    try:
        yield batches
    finally:
        is_open.assign(False)
        with suppress(tf.errors.OpError):
            deque(batches, maxlen=0)
