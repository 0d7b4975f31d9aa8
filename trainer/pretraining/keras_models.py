"""Stored models as plain Keras models, for users' own `fit` and their own heads."""

import os
from typing import Any, Self

import keras
from keras import ops

from maskmill.base.options import Path
from trainer.types import Tensor


class _StoredKerasModel(keras.Model):
    """Computes in the type of its Keras dtype policy. Dropout is on in training."""

    def __init__(self, config: dict[str, Any], pad_id: int, **kwargs: Any) -> None:
        # This module is imported along with Keras, to register its classes, so the rest waits until here.
        from trainer.models.encoder import Execution
        from trainer.models.families import parse_config
        from trainer.models.weights import named_weights

        super().__init__(**kwargs)
        self._arguments = {"config": keras.saving.serialize_keras_object(config), "pad_id": pad_id}
        self._network = self._make(
            parse_config(config, "The Keras file"), pad_id, Execution(self.compute_dtype)
        )
        self._tracked_weights = list(named_weights(self._network).values())
        self._seeds = keras.random.SeedGenerator()
        self.built = True

    def _make(self, *args: Any) -> Any:
        raise NotImplementedError

    @classmethod
    def load(cls, source: Path) -> Self:
        from trainer.models.folder import read_model

        stored = read_model(os.fspath(source))
        model = cls(stored.config.as_json(), stored.tokenizer.special.pad)
        stored.load_into(model._network)
        return model

    def _encode(self, inputs: Any, training: bool | None) -> Tensor:
        parts = [
            ops.cast(part, "int32") for part in (inputs if isinstance(inputs, tuple | list) else [inputs])
        ]
        seed = (
            ops.cast(keras.random.randint((), 0, 2**31 - 1, seed=self._seeds), "uint32") if training else None
        )
        return self._network.encoder(*parts, seed=seed)

    def get_config(self) -> dict[str, Any]:
        return {"name": self.name, "dtype": self.dtype_policy.name, **self._arguments}


@keras.saving.register_keras_serializable("maskmill")
class KerasEncoder(_StoredKerasModel):
    def _make(self, *args: Any) -> Any:
        from trainer.models.encoder import BareEncoder

        return BareEncoder(*args)

    def call(self, inputs: Any, training: bool | None = None) -> Tensor:
        return self._encode(inputs, training)


@keras.saving.register_keras_serializable("maskmill")
class KerasPretrainingModel(_StoredKerasModel):
    def _make(self, *args: Any) -> Any:
        from trainer.pretraining.model import PretrainingModel

        return PretrainingModel(*args)

    def call(self, inputs: Any, training: bool | None = None) -> tuple[Tensor, Tensor]:
        hidden, network = self._encode(inputs, training), self._network
        if network.config.predicts_next_sentence:
            has_next = ops.softmax(network.next_sentence_logits(hidden[:, 0]))[:, :1]
        else:
            has_next = ops.full_like(hidden[:, 0, :1], 0.5, "float32")
        return ops.softmax(network.token_logits(hidden)), has_next


def load_encoder(model: Path) -> keras.Model:
    """A Keras model from `ids` or `(ids, segment_ids)`, each (B, L), to hidden states (B, L, H).

    `model` is a folder, a run's folder or a hub name. The tokenizer's pad id marks padding.

        hidden = load_encoder("run/model")(np.array([[101, 7592, 102, 0]]))
    """
    return KerasEncoder.load(model)


def load_pretraining_model(model: Path) -> keras.Model:
    """A Keras model from `(masked_sequence, segment_ids)` to the probabilities of the tokens (B, L, V) and
    of `has_next` (B, 1). For a family with no next-sentence head, the second is always one half.

        model = load_pretraining_model("run/model")
        model.compile("adamw", (MaskedPenalizedSparseCategoricalCrossentropy(0.1), "binary_crossentropy"))
        model.fit(load_dataset("data"))
    """
    return KerasPretrainingModel.load(model)
