"""The selected positions of a batch, gathered into a fixed number of slots.

The number of selected positions varies from batch to batch, but XLA needs fixed shapes, and a cap would drop
labels. So there are enough slots for nearly every batch, and the rare batch with more labels takes a second
forward and backward pass.
"""

import math
from dataclasses import dataclass

from keras import ops

from maskmill.base.arithmetic import ceil_div
from trainer.types import Tensor

_USUAL_CHUNK_SIZE = 1024  # Each chunk reads the embeddings several times, so small chunks are slow.
_MAX_CHUNKS = 8  # Large batches run on accelerators, which prefer large matrices and short loops.


def _round_up_to_8(count: float) -> int:
    return 8 * math.ceil(count / 8)


@dataclass(frozen=True)
class LabelSlots:
    """The slots for one pass's labels. Logits are computed for one chunk of slots at a time."""

    chunk_size: int
    chunks: int

    @property
    def size(self) -> int:
        return self.chunk_size * self.chunks

    @staticmethod
    def for_rate(positions: int, mask_rate: float, chunked: bool = True) -> "LabelSlots":
        """Return enough slots for nearly every batch of `positions` tokens that is masked at this rate."""
        expected = positions * mask_rate
        deviation = expected**0.5
        if not chunked:
            return LabelSlots(min(positions, _round_up_to_8(expected + 3 * deviation)), 1)
        usual_maximum = expected + 1.5 * deviation
        chunks = min(math.ceil(usual_maximum / _USUAL_CHUNK_SIZE), _MAX_CHUNKS)
        chunk_size = min(positions, _round_up_to_8(usual_maximum / chunks))
        if chunks > 1:
            chunks += 1  # A spare chunk is skipped when it is empty, while a second pass costs a whole step.
        return LabelSlots(chunk_size, chunks)

    def covering(self, positions: int) -> "LabelSlots":
        """Return slots with the same chunk size, and enough chunks to hold every position at once."""
        return LabelSlots(self.chunk_size, ceil_div(positions, self.chunk_size))

    def token_positions(self, selected: Tensor, pass_index: Tensor | int = 0) -> Tensor:
        """Return the position in the flattened batch of each slot's label, (size,), for one pass.

        `selected` (B, L) is 1 at the labels. Unused slots hold position 0, a [CLS], which is never selected.
        """
        is_selected = ops.cast(ops.reshape(selected, [-1]), "int32")  # (B * L,)
        slots = ops.cumsum(is_selected) - 1 - pass_index * self.size  # (B * L,)
        is_in_pass = (is_selected > 0) & (slots >= 0) & (slots < self.size)
        # All other positions go to one extra slot, which is cut off.
        slots = ops.where(is_in_pass, slots, self.size)
        positions = ops.arange(is_selected.shape[0], dtype="int32")
        return ops.segment_sum(positions, slots, self.size + 1)[:-1]
