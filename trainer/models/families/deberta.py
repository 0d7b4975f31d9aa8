"""DeBERTa-v2 and v3: BERT's block, in which attention also scores each token against relative positions."""

from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np
from keras import ops

from trainer.models.config import Activation, Count, EncoderConfig, Positive
from trainer.models.dropout import Seed, fold
from trainer.models.families.bert import BertConfig, PostNormBlock, encoder_names
from trainer.models.layers import EmbeddingTable, Layer, Linear, variable
from trainer.models.operations import Block, Operations
from trainer.types import Tensor

_BLOCK = "deberta.encoder.layer.{}"
_Size = Annotated[int, msgspec.Meta(ge=0)]


class RelativePositions(Layer):
    """An embedding for each bucket of distances. All the blocks share it."""

    def __init__(self, config: "DebertaConfig") -> None:
        reach = (
            config.max_relative_positions
            if config.max_relative_positions > 0
            else config.max_position_embeddings
        )
        buckets_each_way = config.position_buckets if config.position_buckets > 0 else reach
        self.table = EmbeddingTable(2 * buckets_each_way, config.hidden_size, config.initializer_range)
        self.norm = config.norm() if "layer_norm" in config.norm_rel_ebd.lower() else None

        distances = np.arange(-reach, reach + 1)
        buckets = (
            _log_buckets(distances, buckets_each_way, reach) if config.position_buckets > 0 else distances
        )
        self.row_of_distance = np.clip(buckets + buckets_each_way, 0, 2 * buckets_each_way - 1).astype(
            np.int32
        )

    def projected(self, layer: Linear, heads: int) -> Tensor:
        """Returns the embeddings as queries or keys, (heads, size, buckets)."""
        embeddings = ops.convert_to_tensor(self.table.weight)
        if self.norm:
            embeddings = self.norm(embeddings)
        by_head = ops.reshape(layer(embeddings), (embeddings.shape[0], heads, -1))
        return ops.transpose(by_head, (1, 2, 0))


def _log_buckets(distances: np.ndarray, bucket_count: int, reach: int) -> np.ndarray:
    """Near distances have a bucket each. The other half of the buckets grow in width until `reach`."""
    exact = bucket_count // 2
    sizes = np.maximum(np.abs(distances), exact).astype(np.float32)
    share_of_reach = np.log(sizes / exact) / np.log(np.float32((reach - 1) / exact))
    far_buckets = np.ceil(share_of_reach * (exact - 1)) + exact
    return np.where(np.abs(distances) <= exact, distances, np.sign(distances) * far_buckets).astype(int)


class Convolution(Layer):
    """DeBERTa-v2 adds a convolution of the embeddings to its first block's output."""

    def __init__(self, config: "DebertaConfig") -> None:
        self.weight = variable("zeros", config.hidden_size, config.hidden_size, config.conv_kernel_size)
        self.bias = variable("zeros", config.hidden_size)
        self.norm = config.norm()

    def __call__(self, operations: Operations, embeddings: Tensor) -> Tensor:
        size = self.weight.shape[-1]
        total = operations.constant(self.bias, like=embeddings)
        for tap in range(size):
            neighbours = operations.neighbours(embeddings, tap - size // 2)
            total = operations.add(
                operations.matmul(neighbours, ops.transpose(self.weight[:, :, tap])), total
            )
        return total


class DebertaBlock(PostNormBlock):
    config: "DebertaConfig"

    def __init__(self, config: "DebertaConfig", positions: RelativePositions, is_first: bool) -> None:
        super().__init__(config)
        self.attention = replace(self.attention, query_scale=3**-0.5)  # The scores are a sum of three terms.
        self._positions = positions
        self.positions = positions if is_first else None  # Shared weights are named once.
        self.convolution = Convolution(config) if is_first and config.conv_kernel_size else None

    def attend(self, operations: Operations, hidden: Tensor, seed: Seed) -> Tensor:
        heads = self.attention.heads
        rows = self._positions.row_of_distance
        # The queries come scaled, so the positions that stand in for queries are scaled alike.
        scale = self.attention.query_scale * (self.config.hidden_size // heads) ** -0.5
        position_keys = self._positions.projected(self.key, heads)
        position_queries = self._positions.projected(self.query, heads) * scale

        def position_scores(query: Tensor, key: Tensor) -> Tensor:
            content_to_position = operations.take_by_distance(operations.matmul(query, position_keys), rows)
            position_to_content = operations.take_by_distance(
                operations.matmul(key, position_queries), rows[::-1]
            )
            return operations.add(content_to_position, operations.swap_last_axes(position_to_content))

        projections = [self.query, self.key, self.value]
        context = operations.attend(hidden, projections, self.attention, seed, position_scores)
        if self.convolution:  # It needs other tokens, so it is computed here, and travels with the context.
            return operations.concatenate(context, self.convolution(operations, hidden))
        return context

    def update(self, operations: Operations, hidden: Tensor, context: Tensor, seed: Seed) -> Tensor:
        if not self.convolution:
            return super().update(operations, hidden, context, seed)
        context, convolved = operations.halves(context)
        convolved = operations.dropout(convolved, self.config.hidden_dropout_prob, fold(seed, 3))
        convolved = operations.activate(convolved, self.config.conv_act)
        output = super().update(operations, hidden, context, seed)
        return operations.norm(operations.add(output, convolved), self.convolution.norm)


class DebertaConfig(BertConfig, frozen=True, kw_only=True):
    """The defaults are transformers', of which a published model changes several."""

    vocab_size: Count = 128100
    hidden_size: Count = 1536
    num_hidden_layers: Count = 24
    num_attention_heads: Count = 24
    intermediate_size: Count = 6144
    type_vocab_size: _Size = 0
    layer_norm_eps: Positive = 1e-7
    position_biased_input: bool = True
    relative_attention: bool = False
    share_att_key: bool = False
    pos_att_type: str | list[str] | None = None
    max_relative_positions: int = -1
    position_buckets: int = -1
    norm_rel_ebd: str = "none"
    conv_kernel_size: _Size = 0
    conv_act: Activation | Literal["tanh"] = "tanh"

    model_type = "deberta-v2"
    class_prefix = "DebertaV2"
    prefix = "deberta"
    names = encoder_names("deberta") | {
        "encoder.blocks.{}.query": f"{_BLOCK}.attention.self.query_proj",
        "encoder.blocks.{}.key": f"{_BLOCK}.attention.self.key_proj",
        "encoder.blocks.{}.value": f"{_BLOCK}.attention.self.value_proj",
        "encoder.blocks.{}.positions.table": "deberta.encoder.rel_embeddings",
        "encoder.blocks.{}.positions.norm": "deberta.encoder.LayerNorm",
        "encoder.blocks.{}.convolution": "deberta.encoder.conv.conv",
        "encoder.blocks.{}.convolution.norm": "deberta.encoder.conv.LayerNorm",
        "transform.dense": "cls.predictions.transform.dense",
        "transform.norm": "cls.predictions.transform.LayerNorm",
        "output": "cls.predictions",
    }
    tied_weights: ClassVar[dict[str, str]] = {
        "deberta.embeddings.word_embeddings.weight": "cls.predictions.decoder.weight",
        "cls.predictions.bias": "cls.predictions.decoder.bias",
    }
    # The published checkpoints keep these from pre-training, and no model reads them.
    unused_weights = ("deberta.embeddings.position_embeddings.", "deberta.embeddings.word_embeddings._")
    fixed: ClassVar[dict[str, Any]] = EncoderConfig.fixed | {"conv_groups": 1, "z_steps": 0}
    predicts_next_sentence = False
    fuses_attention = False

    def __post_init__(self) -> None:
        super().__post_init__()
        terms = (
            self.pos_att_type.lower().split("|") if isinstance(self.pos_att_type, str) else self.pos_att_type
        )
        if not (self.relative_attention and self.share_att_key and set(terms or ()) == {"c2p", "p2c"}):
            raise ValueError(
                "only DeBERTa's published attention is supported: relative_attention, share_att_key and a "
                "pos_att_type of p2c|c2p"
            )

    @property
    def position_rows(self) -> int:
        return self.max_position_embeddings if self.position_biased_input else 0

    def blocks(self) -> list[Block]:
        positions = RelativePositions(self)
        return [DebertaBlock(self, positions, number == 0) for number in range(self.num_hidden_layers)]
