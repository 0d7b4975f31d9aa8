"""BERT: learned positions, two segments, and a norm after each sum."""

from typing import Any, ClassVar

from trainer.models.attention import Attention, Layout
from trainer.models.config import Count, EncoderConfig, Positive
from trainer.models.dropout import Seed, dropout, fold
from trainer.models.layers import Block, Linear, Norm, Transform, activate
from trainer.types import Tensor


class PostNormBlock(Block):
    def __init__(self, config: EncoderConfig, drops_attended: bool = True) -> None:
        width, inner, deviation = config.hidden_size, config.intermediate_size, config.initializer_range
        self.config, self.attended_dropout = config, config.hidden_dropout_prob * drops_attended
        self.attention = Attention(config.num_attention_heads, config.attention_probs_dropout_prob)
        self.query, self.key, self.value, self.mix = (Linear(width, width, deviation) for _ in range(4))
        self.widen, self.narrow = Linear(width, inner, deviation), Linear(inner, width, deviation)
        self.attention_norm, self.output_norm = config.norm(), config.norm()

    def attend(self, hidden: Tensor, layout: Layout, seed: Seed) -> Tensor:
        return self.attention(self.query(hidden), self.key(hidden), self.value(hidden), layout, seed)

    def update(self, hidden: Tensor, context: Tensor, seed: Seed) -> Tensor:
        hidden = self.attention_norm(
            hidden + dropout(self.mix(context), self.attended_dropout, fold(seed, 1))
        )
        output = self.narrow(activate(self.widen(hidden), self.config.hidden_act))
        return self.output_norm(hidden + dropout(output, self.config.hidden_dropout_prob, fold(seed, 2)))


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
        "encoder.blocks.{}.mix": f"{block}.attention.output.dense",
        "encoder.blocks.{}.attention_norm": f"{block}.attention.output.LayerNorm",
        "encoder.blocks.{}.widen": f"{block}.intermediate.dense",
        "encoder.blocks.{}.narrow": f"{block}.output.dense",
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
    twins: ClassVar[dict[str, str]] = {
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
