import numpy as np
import pytest

from pipeline import InputError
from trainer.backends import find_devices
from trainer.backends.contract import best_precision
from trainer.backends.options import HardwareOptions


def test_precision_follows_the_oldest_device():
    machines = [(False, []), (False, [(6, 1)]), (False, [(7, 5), (9, 0)]), (False, [(8, 0)]), (True, [])]
    assert [best_precision(*m) for m in machines] == ["float32", "float32", "float16", "bfloat16", "bfloat16"]


def test_tensorflow_counts_in_a_type_that_xla_can_reach_on_a_gpu():
    assert find_devices(HardwareOptions()).counter_dtype != "int32"


def test_a_row_that_is_not_trained_gives_its_gradient_to_no_other():
    devices = find_devices(HardwareOptions())
    import keras

    table = keras.Variable(np.zeros((6, 1), "f"))

    def loss():
        rows = keras.ops.take(table, [0, 1, 2, 4, 4, 5], axis=0)
        return keras.ops.sum(rows[:, 0] * [1, 10, 100, 1000, 1000, 10_000]), {}

    def gradient():
        return devices.gradients(loss, {"table": table}, {"table": np.array([1, 3, 4])})[0][0]

    assert np.array(devices.compiled(gradient)()).tolist() == [[10], [0], [2000]]


@pytest.mark.usefixtures("micro")  # Which has loaded Keras.
@pytest.mark.parametrize("flags", [{"backend": "jax"}, {"strategy": "tpu"}])
def test_another_backend_than_the_loaded_one_is_refused(flags):
    with pytest.raises(InputError, match="KERAS_BACKEND=jax"):
        find_devices(HardwareOptions(**flags))
