"""The pre-training loss of a batch, in `keras.ops` alone, so that it runs on either backend."""

from dataclasses import dataclass

import numpy as np
from keras import ops

from maskmill.base.arithmetic import ceil_div
from trainer.models.dropout import RowSeeds, fold
from trainer.models.layers import Linear, parts_of
from trainer.pretraining.label_slots import LabelSlots
from trainer.pretraining.model import PretrainingModel
from trainer.pretraining.objective import EPSILON
from trainer.pretraining.sampled_softmax import SampledSoftmax
from trainer.pretraining.token_loss import token_loss
from trainer.types import Batch, Sums, Tensor


def _dropout_seeds(seed: Tensor, pass_index: Tensor, slots: LabelSlots, cls_count: int) -> RowSeeds:
    """Return the last block's dropout seeds: one for each chunk of slots, and one for the [CLS] states.

    Stored runs resume exactly only as long as these stay the same.
    """
    chunk_of_slot, index_in_chunk = np.divmod(np.arange(slots.size, dtype=np.int32), slots.chunk_size)
    slot_seeds = fold(fold(seed, 2), pass_index * slots.chunks + chunk_of_slot)
    cls_seeds = ops.broadcast_to(fold(seed, 1), [cls_count])
    seeds = ops.concatenate([slot_seeds, cls_seeds])
    indices = np.append(index_in_chunk, np.arange(cls_count, dtype=np.int32))
    return RowSeeds(seeds[:, None], ops.convert_to_tensor(indices[:, None]))


@dataclass(frozen=True)
class MaskedLmLoss:
    """The masked-LM loss, plus the next-sentence loss if `has_pairs`. `mask_rate` only sizes the slots."""

    model: PretrainingModel
    mask_rate: float
    penalty_weight: float
    has_pairs: bool
    sampled_softmax: SampledSoftmax | None = None

    def _slots(self, batch: Batch) -> LabelSlots:
        rows, length = batch["selected"].shape
        return LabelSlots.for_rate(rows * length, self.mask_rate, chunked=not self.sampled_softmax)

    def turns(self, batch: Batch) -> Tensor:
        """Return the number of passes that it takes to cover all of the batch's labels."""
        labels = ops.cast(ops.sum(batch["selected"]), "int32")
        return ceil_div(labels, self._slots(batch).size)

    def __call__(self, batch: Batch, seed: Tensor, pass_index: Tensor) -> Sums:
        """Return one pass's loss, summed over the rows. Only the first pass counts the rows and tokens."""
        rows, length = batch["selected"].shape
        slots = self._slots(batch)
        label_positions = slots.token_positions(batch["selected"], pass_index)  # (N,)
        cls_count = rows if self.has_pairs else 0
        cls_positions = ops.arange(cls_count, dtype="int32") * length
        hidden = self.model.encoder(  # (N + cls_count, H)
            batch["masked"],
            batch["segments"],
            batch.get("sequence_ids"),
            ops.concatenate([label_positions, cls_positions]),
            seed,
            _dropout_seeds(seed, pass_index, slots, cls_count),
        )
        loss = self._token_loss(batch, hidden[: slots.size], label_positions, seed)
        is_first_pass = ops.cast(ops.equal(pass_index, 0), "float32")
        if self.has_pairs:
            loss += is_first_pass * self._next_sentence_loss(batch, hidden[slots.size :])
        is_token = ops.not_equal(batch["original"], self.model.encoder.pad_id)
        tokens = ops.sum(ops.cast(is_token, "float32"))
        return {"loss": loss, "rows": is_first_pass * rows, "units": is_first_pass * tokens}

    def _token_loss(self, batch: Batch, hidden: Tensor, label_positions: Tensor, seed: Tensor) -> Tensor:
        """Return the loss of the hidden states (N, H) at the labels, weighted so that rows count equally."""
        model = self.model
        selected = batch["selected"]
        position_weights = selected / (ops.sum(selected, -1, keepdims=True) + EPSILON)  # (B, L)
        weights = ops.take(position_weights, label_positions)  # (N,)
        labels = ops.take(batch["original"], label_positions)  # (N,)
        features = model.transform(hidden)  # (N, H)
        if self.sampled_softmax:
            embeddings = model.encoder.embeddings.words.weight
            bias = model.output.bias
            return self.sampled_softmax.loss(features, embeddings, bias, labels, weights, fold(seed, 3))
        slots = self._slots(batch)
        return token_loss(features, model.output_weights(), labels, weights, self.penalty_weight, slots)

    def _next_sentence_loss(self, batch: Batch, cls_hidden: Tensor) -> Tensor:
        """Return the cross-entropy summed over the rows that are pairs. A mixture may hold both kinds."""
        log_probs = ops.log_softmax(self.model.next_sentence_logits(cls_hidden))  # (B, 2)
        label_log_probs = ops.where(batch["has_next"] > 0, log_probs[:, 0], log_probs[:, 1])
        is_pair = ops.cast(ops.max(batch["segments"], -1), "float32")
        return -ops.sum(is_pair * label_log_probs)

    def flops_per_token(self, length: int) -> float:
        """Return the matrix arithmetic of a training step for each token, as it is usually counted.

        That is every block in full, attention as far as its radius, and the head at the selected positions.
        """
        config = self.model.config
        blocks = self.model.encoder.blocks
        linears = [layer for _, layer in parts_of(blocks) if isinstance(layer, Linear)]
        dense = sum(np.prod(layer.weight.shape) for layer in linears)
        radii = [config.radius(number) or length for number in range(len(blocks))]
        attended_keys = sum(min(length, 2 * radius + 1) for radius in radii)
        logits = self.sampled_softmax.candidate_sets.shape[1] if self.sampled_softmax else config.vocab_size
        head = self.mask_rate * (config.hidden_size + logits)
        # A multiply-add is two operations, and the backward pass costs twice the forward one.
        return 6 * float(dense + config.hidden_size * (2 * attended_keys + head))
