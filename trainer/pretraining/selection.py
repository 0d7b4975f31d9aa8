"""The selected positions of a batch, lined up in a fixed shape.

How many there are varies, and a compiler wants fixed shapes. A cap would drop labels. So there is room for
what nearly every batch has, and the rare batch with more takes a second turn.
"""

import math
from dataclasses import dataclass

from keras import ops

from maskmill.base.arithmetic import ceil_div
from trainer.types import Tensor

_USUAL_CHUNK = 1024  # Each chunk also costs several passes over the embeddings, so small ones are slow.
_MOST_CHUNKS = 8  # Large batches run on accelerators, which want large matrices and few loop turns.


@dataclass(frozen=True)
class Room:
    chunk: int  # The positions whose logits are held at once.
    chunks: int

    @property
    def size(self) -> int:
        return self.chunk * self.chunks

    @staticmethod
    def usual(positions: int, mask_rate: float, in_chunks: bool = True) -> "Room":
        expected = positions * mask_rate
        if not in_chunks:
            return Room(min(positions, 8 * math.ceil((expected + 3 * expected**0.5) / 8)), 1)
        usual_most = expected + 1.5 * expected**0.5
        chunks = min(math.ceil(usual_most / _USUAL_CHUNK), _MOST_CHUNKS)
        chunk = min(positions, 8 * math.ceil(usual_most / chunks / 8))
        return Room(chunk, chunks + (chunks > 1))  # An empty chunk costs little, and a second turn much.

    def for_all(self, positions: int) -> "Room":
        return Room(self.chunk, ceil_div(positions, self.chunk))

    def line_up(self, selected: Tensor, turn: Tensor | int = 0) -> Tensor:
        """(size,): one turn's share of the flat positions where `selected` (B, L) is 1, in order.

        What is left is filled with position 0, a [CLS], which is never selected.
        """
        flags = ops.cast(ops.reshape(selected, [-1]), "int32")
        places = ops.cumsum(flags) - 1 - turn * self.size
        places = ops.where((flags > 0) & (places >= 0) & (places < self.size), places, self.size)
        return ops.segment_sum(ops.arange(flags.shape[0], dtype="int32"), places, self.size + 1)[:-1]
