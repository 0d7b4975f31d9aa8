"""BERT: learned positions, two segments, and a norm after each sum."""

from typing import Any, ClassVar

from trainer.models.attention import Attention
from trainer.models.config import Count, EncoderConfig, Positive
from trainer.models.dropout import Seed, fold
from trainer.models.layers import Linear, Norm, Transform
from trainer.models.operations import Block, Operations
from trainer.types import Tensor


class PostNormBlock(Block):
    def __init__(self, config: EncoderConfig, drops_attention_output: bool = True) -> None:
        width = config.hidden_size
        deviation = config.initializer_range
        self.config = config
        self.attention = Attention(config.num_attention_heads, config.attention_probs_dropout_prob)
        self.query = Linear(width, width, deviation)
        self.key = Linear(width, width, deviation)
        self.value = Linear(width, width, deviation)
        self.attention_output = Linear(width, width, deviation)
        self.attention_output_dropout = config.hidden_dropout_prob if drops_attention_output else 0
        self.ffn_in = Linear(width, config.intermediate_size, deviation)
        self.ffn_out = Linear(config.intermediate_size, width, deviation)
        self.attention_norm = config.norm()
        self.output_norm = config.norm()

    def attend(self, operations: Operations, hidden: Tensor, seed: Seed) -> Tensor:
        return operations.attend(hidden, [self.query, self.key, self.value], self.attention, seed)

    def update(self, operations: Operations, hidden: Tensor, context: Tensor, seed: Seed) -> Tensor:
        attended = operations.linear(context, self.attention_output)
        attended = operations.dropout(attended, self.attention_output_dropout, fold(seed, 1))
        hidden = operations.norm(operations.add(attended, hidden), self.attention_norm)

        inner = operations.activate(operations.linear(hidden, self.ffn_in), self.config.hidden_act)
        output = operations.linear(inner, self.ffn_out)
        output = operations.dropout(output, self.config.hidden_dropout_prob, fold(seed, 2))
        return operations.norm(operations.add(output, hidden), self.output_norm)


def encoder_names(prefix: str) -> dict[str, str]:
    block = f"{prefix}.encoder.layer.{{}}"
    return {
        "encoder.embeddings.words": f"{prefix}.embeddings.word_embeddings",
        "encoder.embeddings.positions": f"{prefix}.embeddings.position_embeddings",
        "encoder.embeddings.segments": f"{prefix}.embeddings.token_type_embeddings",
        "encoder.embeddings.norm": f"{prefix}.embeddings.LayerNorm",
        "encoder.blocks.{}.query": f"{block}.attention.self.query",
        "encoder.blocks.{}.key": f"{block}.attention.self.key",
        "encoder.blocks.{}.value": f"{block}.attention.self.value",
        "encoder.blocks.{}.attention_output": f"{block}.attention.output.dense",
        "encoder.blocks.{}.attention_norm": f"{block}.attention.output.LayerNorm",
        "encoder.blocks.{}.ffn_in": f"{block}.intermediate.dense",
        "encoder.blocks.{}.ffn_out": f"{block}.output.dense",
        "encoder.blocks.{}.output_norm": f"{block}.output.LayerNorm",
    }


class BertConfig(EncoderConfig, frozen=True, kw_only=True):
    type_vocab_size: Count = 2
    layer_norm_eps: Positive = 1e-12

    model_type = "bert"
    class_prefix = "Bert"
    prefix = "bert"
    names = encoder_names("bert") | {
        "transform.dense": "cls.predictions.transform.dense",
        "transform.norm": "cls.predictions.transform.LayerNorm",
        "output": "cls.predictions",
        "pooler": "bert.pooler.dense",
        "relationship": "cls.seq_relationship",
    }
    tied_weights: ClassVar[dict[str, str]] = {
        "bert.embeddings.word_embeddings.weight": "cls.predictions.decoder.weight",
        "cls.predictions.bias": "cls.predictions.decoder.bias",
    }
    fixed: ClassVar[dict[str, Any]] = EncoderConfig.fixed | {
        "position_embedding_type": "absolute",
        "is_decoder": False,
        "add_cross_attention": False,
        "pruned_heads": None,
    }
    predicts_next_sentence = True

    @property
    def segment_rows(self) -> int:
        return self.type_vocab_size

    def block(self, number: int) -> Block:
        return PostNormBlock(self)

    def norm(self) -> Norm:
        return Norm(self.hidden_size, self.layer_norm_eps)

    def transform(self) -> Transform:
        dense = Linear(self.hidden_size, self.hidden_size, self.initializer_range)
        return Transform(dense, self.hidden_act, self.norm())
