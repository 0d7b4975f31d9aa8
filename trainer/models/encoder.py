"""The encoder of any family, apart from its heads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from keras import ops

from trainer.models.attention import Kernel, Layout, plain_attention
from trainer.models.config import EncoderConfig
from trainer.models.dropout import RowSeeds, Seed, dropout, fold
from trainer.models.layers import Block, EmbeddingTable, Layer
from trainer.types import Tensor


@dataclass(frozen=True)
class Execution:
    """How an encoder is computed on the devices at hand."""

    dtype: str = "float32"
    kernel: Kernel = plain_attention
    recompute: Callable[[Callable[[Tensor], Tensor]], Callable[[Tensor], Tensor]] | None = None


PLAIN = Execution()


class Embeddings(Layer):
    def __init__(self, config: EncoderConfig) -> None:
        def table(rows: int) -> EmbeddingTable | None:
            return EmbeddingTable(rows, config.hidden_size, config.initializer_range) if rows else None

        self.config, self.norm = config, config.norm()
        self.words = EmbeddingTable(config.vocab_size, config.hidden_size, config.initializer_range)
        self.positions, self.segments = table(config.position_rows), table(config.segment_rows)

    def __call__(self, ids: Tensor, segments: Tensor | None, layout: Layout) -> Tensor:
        total = self.words(ids)
        if self.segments:
            has_two = segments is not None and self.config.segment_rows > 1
            total += self.segments(segments) if has_two else self.segments.weight.value[0]
        if self.positions:
            # A backend may pad rows past the last position.
            total += self.positions(
                ops.minimum(self.config.position_ids(layout), self.config.position_rows - 1)
            )
        return self.norm(ops.reshape(total, (-1, self.config.hidden_size)))


def _run(
    block: Block, layout: Layout, seed: Seed, at: Tensor | None, update_seed: Seed, hidden: Tensor
) -> Tensor:
    context = block.attend(hidden, layout, fold(seed, 0))
    if at is not None:
        hidden, context = ops.take(hidden, at, axis=0), ops.take(context, at, axis=0)
    return block.update(hidden, context, update_seed)


class Encoder(Layer):
    def __init__(self, config: EncoderConfig, pad_id: int, execution: Execution = PLAIN) -> None:
        self.config, self.pad_id, self.execution = config, pad_id, execution
        self.embeddings = Embeddings(config)
        self.blocks = [config.block(number) for number in range(config.num_hidden_layers)]
        self.final_norm = config.final_norm()

    def __call__(
        self,
        ids: Tensor,
        segments: Tensor | None = None,
        documents: Tensor | None = None,
        at: Tensor | None = None,
        seed: Seed = None,
        at_seed: RowSeeds | None = None,
    ) -> Tensor:
        """From ids (B, L) to hidden states (B, L, H). The pad id marks padding.

        `documents` (B, L) numbers the texts packed into each row, from 1, with 0 on padding. Each is then
        encoded as if alone. With `at` (N,), counted through the whole batch, the result is (N, H), and the
        last block does no more than those positions need. Dropout is on when there is a `seed`, and
        `at_seed` may give those N rows their own.
        """
        execution, is_packed = self.execution, documents is not None
        documents = documents if is_packed else ops.cast(ops.not_equal(ids, self.pad_id), "int32")
        layout = Layout(documents, is_packed, execution.kernel)
        seeds = [fold(fold(seed, 0), number) for number in range(len(self.blocks) + 1)]
        runs = [
            partial(_run, b, layout, s, None, s) for b, s in zip(self.blocks[:-1], seeds[1:], strict=False)
        ]
        runs.append(partial(_run, self.blocks[-1], layout, seeds[-1], at, at_seed or fold(seed, 1)))

        hidden = ops.cast(self.embeddings(ids, segments, layout), execution.dtype)
        hidden = dropout(hidden, self.config.hidden_dropout_prob, seeds[0])
        for run in runs:
            hidden = execution.recompute(run)(hidden) if execution.recompute else run(hidden)
        hidden = self.final_norm(hidden) if self.final_norm else hidden
        return hidden if at is not None else ops.reshape(hidden, (-1, layout.length, self.config.hidden_size))


class BareEncoder:
    """A model with no head."""

    def __init__(self, config: EncoderConfig, pad_id: int, execution: Execution = PLAIN) -> None:
        self.encoder = Encoder(config, pad_id, execution)
