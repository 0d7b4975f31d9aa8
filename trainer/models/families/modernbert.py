"""ModernBERT: rotary positions, local and global attention, a gated MLP, and a norm before each part."""

from typing import Any, ClassVar, Literal

import msgspec

from trainer.models.attention import Attention
from trainer.models.config import Activation, Count, EncoderConfig, Positive, Rate
from trainer.models.dropout import Seed, fold
from trainer.models.layers import Linear, Norm, Transform
from trainer.models.operations import Block, Operations
from trainer.types import Tensor

LayerType = Literal["full_attention", "sliding_attention"]


class PreNormBlock(Block):
    def __init__(self, config: "ModernBertConfig", number: int) -> None:
        width = config.hidden_size
        deviation = config.initializer_range
        residual_deviation = deviation / (2 * config.num_hidden_layers) ** 0.5
        self.config = config
        self.attention = Attention(
            config.num_attention_heads,
            config.attention_probs_dropout_prob,
            config.radius(number),
            config.theta(number),
        )
        self.attention_norm = config.norm() if number else None  # The embeddings end in one.
        self.query_key_value = Linear(width, 3 * width, deviation, config.attention_bias)
        self.attention_output = Linear(width, width, residual_deviation, config.attention_bias)
        self.mlp_norm = config.norm()
        self.ffn_in = Linear(width, 2 * config.intermediate_size, deviation, config.mlp_bias)
        self.ffn_out = Linear(config.intermediate_size, width, residual_deviation, config.mlp_bias)

    def attend(self, operations: Operations, hidden: Tensor, seed: Seed) -> Tensor:
        hidden = operations.norm(hidden, self.attention_norm)
        return operations.attend(hidden, [self.query_key_value], self.attention, seed)

    def update(self, operations: Operations, hidden: Tensor, context: Tensor, seed: Seed) -> Tensor:
        config = self.config
        attended = operations.linear(context, self.attention_output)
        attended = operations.dropout(attended, config.attention_probs_dropout_prob, fold(seed, 1))
        hidden = operations.add(attended, hidden)

        values, gates = operations.halves(
            operations.linear(operations.norm(hidden, self.mlp_norm), self.ffn_in)
        )
        gated = operations.multiply(operations.activate(values, config.hidden_act), gates)
        gated = operations.dropout(gated, config.mlp_dropout, fold(seed, 2))
        return operations.add(operations.linear(gated, self.ffn_out), hidden)


class Rotary(msgspec.Struct, frozen=True):
    rope_theta: Positive | None = None
    rope_type: Literal["default"] = "default"


class ModernBertConfig(EncoderConfig, frozen=True, kw_only=True):
    vocab_size: Count = 50368
    num_hidden_layers: Count = 22
    intermediate_size: Count = 1152
    max_position_embeddings: Count = 8192
    hidden_act: Activation = msgspec.field(default="gelu", name="hidden_activation")
    hidden_dropout_prob: Rate = msgspec.field(default=0.0, name="embedding_dropout")
    attention_probs_dropout_prob: Rate = msgspec.field(default=0.0, name="attention_dropout")
    mlp_dropout: Rate = 0.0
    classifier_activation: Activation = "gelu"
    norm_eps: Positive = 1e-5
    norm_bias: bool = False
    attention_bias: bool = False
    mlp_bias: bool = False
    classifier_bias: bool = False
    local_attention: Count = 128
    # transformers 4 reads the first three. Version 5 prefers the other two.
    global_attn_every_n_layers: Count = 3
    global_rope_theta: Positive = 160_000.0
    local_rope_theta: Positive | None = 10_000.0
    layer_types: list[LayerType] | None = None
    rope_parameters: dict[LayerType, Rotary] | None = None

    model_type = "modernbert"
    class_prefix = "ModernBert"
    prefix = "model"
    names: ClassVar[dict[str, str]] = {
        "encoder.embeddings.words": "model.embeddings.tok_embeddings",
        "encoder.embeddings.norm": "model.embeddings.norm",
        "encoder.blocks.{}.attention_norm": "model.layers.{}.attn_norm",
        "encoder.blocks.{}.query_key_value": "model.layers.{}.attn.Wqkv",
        "encoder.blocks.{}.attention_output": "model.layers.{}.attn.Wo",
        "encoder.blocks.{}.mlp_norm": "model.layers.{}.mlp_norm",
        "encoder.blocks.{}.ffn_in": "model.layers.{}.mlp.Wi",
        "encoder.blocks.{}.ffn_out": "model.layers.{}.mlp.Wo",
        "encoder.final_norm": "model.final_norm",
        "transform.dense": "head.dense",
        "transform.norm": "head.norm",
        "output": "decoder",
    }
    tied_weights: ClassVar[dict[str, str]] = {"model.embeddings.tok_embeddings.weight": "decoder.weight"}
    fixed: ClassVar[dict[str, Any]] = EncoderConfig.fixed | {
        "decoder_bias": True,
        "rope_scaling": None,
        "is_causal": False,
    }
    tags_through_transform = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.layer_types and len(self.layer_types) < self.num_hidden_layers:
            raise ValueError(
                f"layer_types has fewer entries than num_hidden_layers, {self.num_hidden_layers}"
            )
        if self.hidden_size // self.num_attention_heads % 2:
            raise ValueError("num_attention_heads leaves each head an odd size, which can't be rotated")

    @property
    def position_rows(self) -> int:
        return 0

    def _layer_type(self, number: int) -> LayerType:
        if self.layer_types:
            return self.layer_types[number]
        return "sliding_attention" if number % self.global_attn_every_n_layers else "full_attention"

    def radius(self, number: int) -> int | None:
        return self.local_attention // 2 if self._layer_type(number) == "sliding_attention" else None

    def theta(self, number: int) -> float:
        kind = self._layer_type(number)
        older = self.local_rope_theta if kind == "sliding_attention" else None
        return (self.rope_parameters or {}).get(kind, Rotary()).rope_theta or older or self.global_rope_theta

    def block(self, number: int) -> Block:
        return PreNormBlock(self, number)

    def norm(self) -> Norm:
        return Norm(self.hidden_size, self.norm_eps, self.norm_bias)

    def final_norm(self) -> Norm:
        return self.norm()

    def transform(self) -> Transform:
        dense = Linear(self.hidden_size, self.hidden_size, self.initializer_range, self.classifier_bias)
        return Transform(dense, self.classifier_activation, self.norm())

    def as_json(self) -> dict[str, Any]:
        """With both spellings of the layers, so that either version of transformers reads the same model."""
        layers = range(self.num_hidden_layers)
        thetas = {self._layer_type(number): self.theta(number) for number in layers}
        of_global = thetas.get("full_attention", self.global_rope_theta)
        of_local = thetas.get("sliding_attention", of_global)
        return super().as_json() | {
            "global_rope_theta": of_global,
            "local_rope_theta": of_local,
            "layer_types": [self._layer_type(number) for number in layers],
            "rope_parameters": {
                kind: {"rope_type": "default", "rope_theta": theta}
                for kind, theta in (("full_attention", of_global), ("sliding_attention", of_local))
            },
        }
