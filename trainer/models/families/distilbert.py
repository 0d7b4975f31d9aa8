"""DistilBERT: BERT's block under other names, with no segments and no next-sentence head."""

from typing import Any, ClassVar

import msgspec

from trainer.models.config import Activation, Count, EncoderConfig, Rate
from trainer.models.families.bert import PostNormBlock
from trainer.models.layers import Linear, Norm, Transform
from trainer.models.operations import Block

_BLOCK = "distilbert.transformer.layer.{}"


class DistilBertConfig(EncoderConfig, frozen=True, kw_only=True):
    hidden_size: Count = msgspec.field(default=768, name="dim")
    num_hidden_layers: Count = msgspec.field(default=6, name="n_layers")
    num_attention_heads: Count = msgspec.field(default=12, name="n_heads")
    intermediate_size: Count = msgspec.field(default=3072, name="hidden_dim")
    hidden_act: Activation = msgspec.field(default="gelu", name="activation")
    hidden_dropout_prob: Rate = msgspec.field(default=0.1, name="dropout")
    attention_probs_dropout_prob: Rate = msgspec.field(default=0.1, name="attention_dropout")

    model_type = "distilbert"
    class_prefix = "DistilBert"
    prefix = "distilbert"
    names: ClassVar[dict[str, str]] = {
        "encoder.embeddings.words": "distilbert.embeddings.word_embeddings",
        "encoder.embeddings.positions": "distilbert.embeddings.position_embeddings",
        "encoder.embeddings.norm": "distilbert.embeddings.LayerNorm",
        "encoder.blocks.{}.query": f"{_BLOCK}.attention.q_lin",
        "encoder.blocks.{}.key": f"{_BLOCK}.attention.k_lin",
        "encoder.blocks.{}.value": f"{_BLOCK}.attention.v_lin",
        "encoder.blocks.{}.attention_output": f"{_BLOCK}.attention.out_lin",
        "encoder.blocks.{}.attention_norm": f"{_BLOCK}.sa_layer_norm",
        "encoder.blocks.{}.ffn_in": f"{_BLOCK}.ffn.lin1",
        "encoder.blocks.{}.ffn_out": f"{_BLOCK}.ffn.lin2",
        "encoder.blocks.{}.output_norm": f"{_BLOCK}.output_layer_norm",
        "transform.dense": "vocab_transform",
        "transform.norm": "vocab_layer_norm",
        "output": "vocab_projector",
    }
    tied_weights: ClassVar[dict[str, str]] = {
        "distilbert.embeddings.word_embeddings.weight": "vocab_projector.weight"
    }
    fixed: ClassVar[dict[str, Any]] = EncoderConfig.fixed | {
        "sinusoidal_pos_embds": False,
        "pruned_heads": None,
    }

    def block(self, number: int) -> Block:
        return PostNormBlock(self, drops_attention_output=False)

    def norm(self) -> Norm:
        return Norm(self.hidden_size, 1e-12)

    def transform(self) -> Transform:
        dense = Linear(self.hidden_size, self.hidden_size, self.initializer_range)
        return Transform(dense, self.hidden_act, self.norm())
