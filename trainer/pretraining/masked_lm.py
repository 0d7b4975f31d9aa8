"""The pre-training loss of a batch. It needs no TensorFlow."""

from dataclasses import dataclass

import numpy as np
from keras import ops

from maskmill.base.arithmetic import ceil_div
from trainer.models.dropout import RowSeeds, fold
from trainer.models.layers import Linear, parts_of
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.objective import EPSILON
from trainer.pretraining.sampled_softmax import SampledSoftmax
from trainer.pretraining.selection import Room
from trainer.pretraining.token_loss import token_loss
from trainer.types import Batch, Sums, Tensor


def _row_seeds(seed: Tensor, turn: Tensor, room: Room, firsts: int) -> RowSeeds:
    """Each chunk has a dropout seed of its own, and the [CLS] rows another. Stored runs resume on these."""
    chunks, rows = np.divmod(np.arange(room.size, dtype=np.int32), room.chunk)
    seeds = [fold(fold(seed, 2), turn * room.chunks + chunks), ops.broadcast_to(fold(seed, 1), [firsts])]
    rows = np.append(rows, np.arange(firsts, dtype=np.int32))
    return RowSeeds(ops.concatenate(seeds)[:, None], ops.convert_to_tensor(rows[:, None]))


@dataclass(frozen=True)
class MaskedLmLoss:
    model: PretrainingModel
    mask_rate: float
    penalty_weight: float
    has_pairs: bool
    sampled: SampledSoftmax | None = None

    def _room(self, batch: Batch) -> Room:
        rows, length = batch["selected"].shape
        return Room.usual(rows * length, self.mask_rate, in_chunks=not self.sampled)

    def turns(self, batch: Batch) -> Tensor:
        return ceil_div(ops.cast(ops.sum(batch["selected"]), "int32"), self._room(batch).size)

    def __call__(self, batch: Batch, seed: Tensor, turn: Tensor) -> Sums:
        model, selected, room = self.model, batch["selected"], self._room(batch)
        rows, length = selected.shape
        at = room.line_up(selected, turn)
        firsts = ops.arange(rows if self.has_pairs else 0, dtype="int32") * length
        hidden = model.encoder(
            batch["masked"],
            batch["segments"],
            batch.get("documents"),
            ops.concatenate([at, firsts]),
            seed,
            _row_seeds(seed, turn, room, firsts.shape[0]),
        )
        shares = selected / (ops.sum(selected, -1, keepdims=True) + EPSILON)  # Each row counts alike.
        values, ids = model.transform(hidden[: room.size]), ops.take(batch["original"], at)
        if self.sampled:
            output = model.encoder.embeddings.words.weight, model.output.bias
            loss = self.sampled.loss(values, *output, ids, ops.take(shares, at), fold(seed, 3))
        else:
            loss = token_loss(
                values, model.output_weights(), ids, ops.take(shares, at), self.penalty_weight, room
            )
        once = ops.cast(ops.equal(turn, 0), "float32")
        if self.has_pairs:
            log_p = ops.log_softmax(model.next_sentence_logits(hidden[room.size :]))
            is_pair = ops.cast(ops.max(batch["segments"], -1), "float32")  # A mixture may hold both kinds.
            loss -= once * ops.sum(is_pair * ops.where(batch["has_next"] > 0, log_p[:, 0], log_p[:, 1]))
        tokens = ops.sum(ops.cast(ops.not_equal(batch["original"], model.encoder.pad_id), "float32"))
        return {"loss": loss, "rows": once * rows, "units": once * tokens}

    def flops_per_token(self, length: int) -> float:
        """The matrix arithmetic of a step, forward and backward, as it is usually counted: whole blocks,
        attention as far as it sees, and the head at the selected positions."""
        config, blocks = self.model.config, self.model.encoder.blocks
        dense = sum(np.prod(part.weight.shape) for _, part in parts_of(blocks) if isinstance(part, Linear))
        seen = sum(min(length, 2 * (config.window(number) or length) + 1) for number in range(len(blocks)))
        logits = self.sampled.sets.shape[1] if self.sampled else config.vocab_size
        head = self.mask_rate * (config.hidden_size + logits)
        return 6 * float(dense + config.hidden_size * (2 * seen + head))
