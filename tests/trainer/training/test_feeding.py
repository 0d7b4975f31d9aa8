"""Letting go of a run's batches."""

import pytest

from tests import toy

PROGRAM = """
import faulthandler, time
from types import SimpleNamespace
import tensorflow as tf
from trainer.backends import find_devices
from trainer.backends.options import HardwareOptions
from trainer.training.feeding import feeding

def batches(start, first, count):
    slowly = lambda number: tf.numpy_function(lambda n: time.sleep(0.2) or n, [number], tf.int64)
    return tf.data.Dataset.counter(start).map(slowly, 2).batch(1)

faulthandler.dump_traceback_later(200, exit=True)
with feeding(SimpleNamespace(batches=batches), 7, find_devices(HardwareOptions()), 1) as fed:
    print(int(next(fed)[0]))
del fed
"""


@pytest.mark.slow
def test_a_run_ends_while_tf_data_is_calling_python():
    assert toy.run("-c", PROGRAM).out == "7\n"
