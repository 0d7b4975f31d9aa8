"""An encoder with its pre-training heads."""

from typing import TYPE_CHECKING, Any

from keras import ops

from trainer.models.config import EncoderConfig
from trainer.models.encoder import PLAIN, Encoder, Execution
from trainer.models.layers import Layer, Linear, variable
from trainer.types import Tensor

if TYPE_CHECKING:  # The training step must be importable where no tokenizer is installed.
    from trainer.models.folder import StoredModel


def has_masked_lm_head(stored: "StoredModel") -> bool:
    """Return whether a checkpoint can predict masked tokens.

    A ModernBERT tagger keeps the head's first layers, but has trained them for its classifier.
    """
    has_transform = f"{stored.config.names['transform.dense']}.weight" in stored.tensors
    return has_transform and "classifier.weight" not in stored.tensors


class TokenOutput(Layer):
    """The output layer. Its matrix is tied to the word embeddings, so it holds only a bias."""

    def __init__(self, vocab_size: int) -> None:
        self.bias = variable("zeros", vocab_size)


class PretrainingModel:
    """An encoder with a masked-LM head, and a next-sentence head if its family has one."""

    def __init__(self, config: EncoderConfig, pad_id: int, execution: Execution = PLAIN) -> None:
        self.config = config
        self.encoder = Encoder(config, pad_id, execution)
        self.transform = config.transform()
        self.output = TokenOutput(config.vocab_size)
        if config.predicts_next_sentence:
            self.pooler = Linear(config.hidden_size, config.hidden_size, config.initializer_range)
            self.relationship = Linear(config.hidden_size, 2, config.initializer_range)

    @staticmethod
    def load(
        stored: "StoredModel", execution: Execution = PLAIN, dropout: float | None = None, seed: int = 0
    ) -> "PretrainingModel":
        """Return a model with the stored weights. Those that are not stored are drawn from `seed`."""
        model = PretrainingModel(stored.config.with_dropout(dropout), stored.tokenizer.special.pad, execution)
        stored.load_into(model, seed)
        return model

    def output_weights(self) -> tuple[Tensor, Tensor]:
        """Return the matrix (V, H) and the bias (V,) that turn the output of `transform` into logits."""
        # Adding zero reads the variables: TensorFlow's custom gradients take only tensors.
        return self.encoder.embeddings.words.weight + 0.0, self.output.bias + 0.0

    def token_logits(self, hidden: Tensor) -> Tensor:
        """Return the float32 logits (..., V) of hidden states (..., H)."""
        return as_logits(self.transform(hidden), *self.output_weights())

    def next_sentence_logits(self, cls_hidden: Tensor) -> Tensor:
        """Return the logits (B, 2) of the [CLS] states. As in public checkpoints, class 0 means "follows"."""
        pooled = ops.tanh(self.pooler(cls_hidden))
        return ops.cast(self.relationship(pooled), "float32")

    def head_config(self) -> dict[str, Any]:
        """Return the entries of config.json that tell transformers which heads the model has."""
        kind = "PreTraining" if self.config.predicts_next_sentence else "MaskedLM"
        return {"architectures": [f"{self.config.class_prefix}For{kind}"]}


def as_logits(features: Tensor, embeddings: Tensor, bias: Tensor) -> Tensor:
    """Return float32 logits (..., V). The product is computed in the type of `features` (..., H)."""
    products = ops.matmul(features, ops.transpose(ops.cast(embeddings, features.dtype)))
    return ops.cast(products, "float32") + bias
