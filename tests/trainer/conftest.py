import json
import os
import shutil

import pytest

from tests import toy
from tests.conftest import _from_environment
from tests.trainer import small_models


@pytest.fixture(scope="session")
def dataset(tmp_path_factory, vocab):
    """About a hundred training rows of 16 tokens, in more shards than are read at once."""
    folder = tmp_path_factory.mktemp("dataset")
    source = toy.write_jsonl(folder / "text", toy.documents(70, lengths=(2, 35)))
    return toy.build_directly(
        source, folder / "data", vocab, sequence_length=16, shards=6, validation_fraction=0.2
    )


@pytest.fixture(scope="session")
def micro(tmp_path_factory, vocab):
    """A random model that compiles quickly."""
    return small_models.write(tmp_path_factory.mktemp("micro"), "bert", vocab, num_hidden_layers=1)


@pytest.fixture
def no_autotuning(monkeypatch):
    """Checks that the test reads only datasets whose autotuner is off, so that no run waits for one."""
    import tensorflow as tf

    make_iterator = tf.data.Dataset.__iter__
    settings = set()

    def watched(dataset):
        settings.add(dataset.options().autotune.enabled)
        return make_iterator(dataset)

    monkeypatch.setattr(tf.data.Dataset, "__iter__", watched)
    yield
    assert settings == {False}


@pytest.fixture(scope="session", autouse=True)
def own_compile_cache(tmp_path_factory):
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(tmp_path_factory.mktemp("jax"))


@pytest.fixture(scope="session")
def libtpu():
    return _from_environment("MASKMILL_LIBTPU", "a folder with only libtpu, as `make libtpu` makes")


@pytest.fixture
def changed_copy(tmp_path):
    """Copies a folder, and changes entries of a JSON file in it."""

    def copy(folder, name, **changes):
        target = shutil.copytree(folder, tmp_path / "changed", dirs_exist_ok=True)
        (target / name).write_text(json.dumps(json.loads((target / name).read_text()) | changes))
        return target

    return copy
