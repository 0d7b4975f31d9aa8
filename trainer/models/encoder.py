"""The encoder of any family, without its heads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from keras import ops

from trainer.models.attention import Kernel, Layout, plain_attention
from trainer.models.config import EncoderConfig
from trainer.models.dropout import RowSeeds, Seed, dropout, fold
from trainer.models.layers import EmbeddingTable, Layer, Linear
from trainer.models.operations import Block, KerasOperations
from trainer.types import Tensor


@dataclass(frozen=True)
class Execution:
    """How an encoder is computed on the devices at hand."""

    dtype: str = "float32"
    kernel: Kernel = plain_attention
    # The backend's gradient checkpointing, which wraps each block.
    recompute: Callable[[Callable[[Tensor], Tensor]], Callable[[Tensor], Tensor]] | None = None


PLAIN = Execution()


class Embeddings(Layer):
    """The normalized sum of the word, segment and position embeddings."""

    def __init__(self, config: EncoderConfig) -> None:
        def table(rows: int) -> EmbeddingTable:
            return EmbeddingTable(rows, config.embedding_width, config.initializer_range)

        self.config = config
        self.norm = config.embedding_norm()
        self.words = table(config.vocab_size)
        self.positions = table(config.position_rows) if config.position_rows else None
        self.segments = table(config.segment_rows) if config.segment_rows else None

    def __call__(self, ids: Tensor, segments: Tensor | None, extra: Tensor | None, layout: Layout) -> Tensor:
        """Embed ids (B, L). Returns (B * L, H)."""
        total = self.words(ids)
        if extra is not None:
            total += extra
        if self.segments and segments is not None and self.config.segment_rows > 1:
            total += self.segments(segments)
        elif self.segments:
            total += self.segments.weight.value[0]
        if self.positions:
            # A backend may pad rows past the last position.
            position_ids = ops.minimum(self.config.position_ids(layout), self.config.position_rows - 1)
            total += self.positions(position_ids)
        return self.norm(ops.reshape(total, (-1, self.config.embedding_width)))


def _run_block(
    block: Block,
    layout: Layout,
    attention_seed: Seed,
    update_seed: Seed,
    token_positions: Tensor | None,
    hidden: Tensor,
) -> Tensor:
    """Run one block on (B * L, H). Returns the rows at `token_positions`, or all of them."""
    operations = KerasOperations(layout)
    context = block.attend(operations, hidden, fold(attention_seed, 0))
    if token_positions is not None:
        hidden = ops.take(hidden, token_positions, axis=0)
        context = ops.take(context, token_positions, axis=0)
    return block.update(operations, hidden, context, update_seed)


class Encoder(Layer):
    def __init__(self, config: EncoderConfig, pad_id: int, execution: Execution = PLAIN) -> None:
        self.config = config
        self.pad_id = pad_id
        self.execution = execution
        self.embeddings = Embeddings(config)
        self.embedding_projection = None
        if config.embedding_width != config.hidden_size:
            self.embedding_projection = Linear(
                config.embedding_width, config.hidden_size, config.initializer_range
            )
        self.blocks = config.blocks()
        self.final_norm = config.final_norm()

    def __call__(
        self,
        ids: Tensor,
        segments: Tensor | None = None,
        sequence_ids: Tensor | None = None,
        token_positions: Tensor | None = None,
        seed: Seed = None,
        position_seeds: RowSeeds | None = None,
        extra_embeddings: Tensor | None = None,
    ) -> Tensor:
        """Encode ids (B, L), in which the pad id marks padding. Returns hidden states (B, L, H).

        Args:
            segments: (B, L) token type ids. The default is all 0.
            sequence_ids: (B, L) numbers the sequences packed into each row, from 1, with 0 on padding.
                Each sequence is then encoded as if it were alone.
            token_positions: (N,) indices into the flattened batch. The result is then (N, H), and the last
                block computes only what those tokens need.
            seed: turns dropout on.
            position_seeds: dropout seeds of their own for those N tokens, in the last block.
            extra_embeddings: (B, L, `config.embedding_width`), added to the word embeddings before the norm.
        """
        is_packed = sequence_ids is not None
        if not is_packed:
            sequence_ids = ops.cast(ops.not_equal(ids, self.pad_id), "int32")
        layout = Layout(sequence_ids, is_packed, self.execution.kernel)
        embedding_seed, *block_seeds = (fold(fold(seed, 0), number) for number in range(len(self.blocks) + 1))

        hidden = self.embeddings(ids, segments, extra_embeddings, layout)  # (B * L, H)
        hidden = ops.cast(hidden, self.execution.dtype)
        hidden = dropout(hidden, self.config.hidden_dropout_prob, embedding_seed)
        if self.embedding_projection:
            hidden = self.embedding_projection(hidden)
        for block, block_seed in zip(self.blocks, block_seeds, strict=True):
            if block is self.blocks[-1]:
                update_seed = position_seeds or fold(seed, 1)
                run = partial(_run_block, block, layout, block_seed, update_seed, token_positions)
            else:
                run = partial(_run_block, block, layout, block_seed, block_seed, None)
            hidden = self.execution.recompute(run)(hidden) if self.execution.recompute else run(hidden)
        if self.final_norm:
            hidden = self.final_norm(hidden)
        if token_positions is not None:
            return hidden
        return ops.reshape(hidden, (-1, layout.length, self.config.hidden_size))


class BareEncoder:
    """A model with no head."""

    def __init__(self, config: EncoderConfig, pad_id: int, execution: Execution = PLAIN) -> None:
        self.encoder = Encoder(config, pad_id, execution)
