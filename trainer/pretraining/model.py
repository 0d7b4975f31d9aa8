"""An encoder with its pre-training heads."""

from typing import TYPE_CHECKING, Any

from keras import ops

from trainer.models.config import EncoderConfig
from trainer.models.encoder import PLAIN, Encoder, Execution
from trainer.models.layers import Layer, Linear, variable
from trainer.types import Tensor

if TYPE_CHECKING:  # The step runs where no tokenizer is installed.
    from trainer.models.folder import StoredModel


class TokenOutput(Layer):
    """The matrix that scores the vocabulary is the word embeddings, so only a bias is its own."""

    def __init__(self, vocab_size: int) -> None:
        self.bias = variable("zeros", vocab_size)


class PretrainingModel:
    def __init__(self, config: EncoderConfig, pad_id: int, execution: Execution = PLAIN) -> None:
        self.config, self.encoder = config, Encoder(config, pad_id, execution)
        self.transform, self.output = config.transform(), TokenOutput(config.vocab_size)
        if config.predicts_next_sentence:
            self.pooler = Linear(config.hidden_size, config.hidden_size, config.initializer_range)
            self.relationship = Linear(config.hidden_size, 2, config.initializer_range)

    @staticmethod
    def load(
        stored: "StoredModel", execution: Execution = PLAIN, dropout: float | None = None, seed: int = 0
    ) -> "PretrainingModel":
        model = PretrainingModel(stored.config.with_dropout(dropout), stored.tokenizer.special.pad, execution)
        stored.load_into(model, seed)
        return model

    def output_weights(self) -> tuple[Tensor, Tensor]:
        """(V, H) and (V,): what takes `transform`'s result to logits."""
        # The sums read the variables: TensorFlow's custom gradients take only tensors.
        return self.encoder.embeddings.words.weight + 0.0, self.output.bias + 0.0

    def token_logits(self, hidden: Tensor) -> Tensor:
        """From hidden states (..., H) to (..., V) in float32."""
        return as_logits(self.transform(hidden), *self.output_weights())

    def next_sentence_logits(self, first: Tensor) -> Tensor:
        """From the states of [CLS] to (B, 2). As in public checkpoints, class 0 means that B follows A."""
        return ops.cast(self.relationship(ops.tanh(self.pooler(first))), "float32")

    def head_config(self) -> dict[str, Any]:
        kind = "PreTraining" if self.config.predicts_next_sentence else "MaskedLM"
        return {"architectures": [f"{self.config.class_prefix}For{kind}"]}


def as_logits(values: Tensor, embeddings: Tensor, bias: Tensor) -> Tensor:
    return ops.cast(ops.matmul(values, ops.transpose(ops.cast(embeddings, values.dtype))), "float32") + bias
