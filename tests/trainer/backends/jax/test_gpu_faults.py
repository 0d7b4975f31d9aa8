"""What can be shown of JAX's road to a GPU without one."""

import jax
import pytest

from maskmill import InputError
from tests.test_stored_files import FORMAT_2
from trainer import Tagger
from trainer.backends import exact_arithmetic
from trainer.backends.jax import devices, inference


def test_hosts_that_tf_config_names_each_take_all_their_gpus(monkeypatch):
    calls = []
    monkeypatch.setattr(jax.distributed, "initialize", lambda *_, **flags: calls.append(flags))
    devices._join_hosts("127.0.0.1:1", 2, 0)
    assert calls[0]["cluster_detection_method"] == "deactivate"


def test_an_export_is_checked_without_tf32():
    import tensorflow as tf

    with exact_arithmetic(), inference.exact_arithmetic():
        assert not tf.config.experimental.tensor_float_32_execution_enabled()
        assert jax.config.jax_default_matmul_precision == "highest"
    assert tf.config.experimental.tensor_float_32_execution_enabled()


def test_inference_takes_a_backend():
    Tagger(FORMAT_2 / "tagger", backend="tensorflow")
    with pytest.raises(InputError, match="KERAS_BACKEND=jax"):
        Tagger(FORMAT_2 / "tagger", backend="jax")
