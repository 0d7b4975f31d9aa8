"""The one converter between a model's variables and the names that checkpoints give them."""

import re
import zlib
from typing import Protocol

import keras
import numpy as np

from trainer.models.config import EncoderConfig
from trainer.models.encoder import Encoder
from trainer.models.layers import Matrix, parts_of

Weights = dict[str, keras.Variable]
Tensors = dict[str, np.ndarray]


class Model(Protocol):
    """An encoder, and any heads as further attributes. A head that no family renames keeps its own name."""

    encoder: Encoder


def _stored_name(path: str, config: EncoderConfig) -> str:
    layer, _, leaf = path.rpartition(".")
    pattern = re.sub(r"\d+", "{}", layer)
    return f"{config.names.get(pattern, pattern)}.{leaf}".format(*re.findall(r"\d+", layer))


def named_weights(model: Model) -> Weights:
    return {
        _stored_name(path, model.encoder.config): part
        for path, part in parts_of(model)
        if isinstance(part, keras.Variable)
    }


def words_name(config: EncoderConfig) -> str:
    return _stored_name("encoder.embeddings.words.weight", config)


def fresh_matrices(model: Model, names: list[str], seed: int) -> Tensors:
    """Normal draws for those of `names` that are matrices. NumPy makes them the same on every backend."""
    drawn = {}
    for path, part in parts_of(model):
        if (
            isinstance(part, Matrix)
            and (name := _stored_name(f"{path}.weight", model.encoder.config)) in names
        ):
            generator = np.random.default_rng([seed, zlib.crc32(name.encode())])
            drawn[name] = part.deviation * generator.standard_normal(part.weight.shape, np.float32)
    return drawn


def snapshot(weights: Weights) -> Tensors:
    """Copies on the host, which later steps don't change."""
    return {name: np.array(variable.numpy()) for name, variable in weights.items()}
