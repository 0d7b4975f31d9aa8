"""Stored models as plain Keras models, for users' own `fit` and their own heads."""

import os
from typing import Any, Self

import keras
from keras import ops

from maskmill.base.options import Path
from trainer.types import Tensor


class _StoredKerasModel(keras.Model):
    """A stored model wrapped for Keras. It computes in its dtype policy's type, with dropout in training."""

    def __init__(self, config: dict[str, Any], pad_id: int, **kwargs: Any) -> None:
        # This module is imported along with Keras, to register its classes, so the rest waits until here.
        from trainer.models.encoder import Execution
        from trainer.models.families import parse_config
        from trainer.models.weights import named_weights

        super().__init__(**kwargs)
        self._arguments = {"config": keras.saving.serialize_keras_object(config), "pad_id": pad_id}
        encoder_config = parse_config(config, "The Keras file")
        self._network = self._build_network(encoder_config, pad_id, Execution(self.compute_dtype))
        self._tracked_weights = list(named_weights(self._network).values())
        self._seeds = keras.random.SeedGenerator()
        self.built = True

    def _build_network(self, *args: Any) -> Any:
        """Return the encoder and its heads, given a config, the pad id and an `Execution`."""
        raise NotImplementedError

    @classmethod
    def load(cls, source: Path) -> Self:
        from trainer.models.folder import read_model

        stored = read_model(os.fspath(source))
        model = cls(stored.config.as_json(), stored.tokenizer.special.pad)
        stored.load_into(model._network)
        return model

    def _encode(self, inputs: Any, training: bool | None) -> Tensor:
        """Return the hidden states (B, L, H) of `ids` or of `(ids, segment_ids)`."""
        if not isinstance(inputs, tuple | list):
            inputs = [inputs]
        int_inputs = [ops.cast(tensor, "int32") for tensor in inputs]
        dropout_seed = None
        if training:
            dropout_seed = ops.cast(keras.random.randint((), 0, 2**31 - 1, seed=self._seeds), "uint32")
        return self._network.encoder(*int_inputs, seed=dropout_seed)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype_policy.name, **self._arguments}


@keras.saving.register_keras_serializable("maskmill")
class KerasEncoder(_StoredKerasModel):
    def _build_network(self, *args: Any) -> Any:
        from trainer.models.encoder import BareEncoder

        return BareEncoder(*args)

    def call(self, inputs: Any, training: bool | None = None) -> Tensor:
        return self._encode(inputs, training)


@keras.saving.register_keras_serializable("maskmill")
class KerasPretrainingModel(_StoredKerasModel):
    def _build_network(self, *args: Any) -> Any:
        from trainer.pretraining.model import PretrainingModel

        return PretrainingModel(*args)

    def call(self, inputs: Any, training: bool | None = None) -> tuple[Tensor, Tensor]:
        network = self._network
        hidden = self._encode(inputs, training)
        if network.config.predicts_next_sentence:
            has_next = ops.softmax(network.next_sentence_logits(hidden[:, 0]))[:, :1]
        else:
            has_next = ops.full_like(hidden[:, 0, :1], 0.5, "float32")
        return ops.softmax(network.token_logits(hidden)), has_next


def load_encoder(model: Path) -> keras.Model:
    """Return a Keras model from `ids` or `(ids, segment_ids)`, each (B, L), to hidden states (B, L, H).

    `model` is a folder, a run's folder or a hub name. The tokenizer's pad id marks padding.

        hidden = load_encoder("run/model")(np.array([[101, 7592, 102, 0]]))
    """
    return KerasEncoder.load(model)


def load_pretraining_model(model: Path) -> keras.Model:
    """Return a Keras model from `(masked_sequence, segment_ids)` to two arrays of probabilities.

    They are those of the tokens (B, L, V), and of `has_next` (B, 1). For a family with no next-sentence head,
    the second is always one half.

        model = load_pretraining_model("run/model")
        model.compile("adamw", (MaskedPenalizedSparseCategoricalCrossentropy(0.1), "binary_crossentropy"))
        model.fit(load_dataset("data"))
    """
    return KerasPretrainingModel.load(model)
