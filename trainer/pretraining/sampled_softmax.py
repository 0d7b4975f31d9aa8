"""A cheaper token loss for training narrow models, in which the logits would be most of the work.

Each label competes with a few thousand candidates: all the common tokens, and a sample of the rare ones,
each of which counts for as many as it stands for.
"""

import numpy as np
from keras import ops

from maskmill.base.arithmetic import ceil_div
from trainer.models.attention import FAR_BELOW
from trainer.pretraining.model import as_logits
from trainer.types import Tensor

CANDIDATES = 2048


class SampledSoftmax:
    def __init__(self, shares: np.ndarray, candidates: int = CANDIDATES) -> None:
        """Deals the ids out into sets of candidates, of which a step takes one. An id is in a number of sets
        that grows with its share of the labels, and in one at least."""
        sets = max(256, ceil_div(8 * len(shares), candidates))
        weights, low, high = shares**0.75, 0.0, 1.0 / shares.min()
        for _ in range(100):  # The least factor that fills every set.
            factor = (low + high) / 2
            is_enough = np.clip(np.floor(factor * weights * sets), 1, sets).sum() >= sets * candidates
            low, high = (low, factor) if is_enough else (factor, high)
        counts = np.clip(np.floor(high * weights * sets), 1, sets).astype(int)
        candidates = counts.sum() // sets
        for _ in range(counts.sum() - sets * candidates):  # Ties may have overfilled them.
            counts[np.argmax(counts * (counts < sets))] -= 1
        self.sets = (
            np.repeat(np.arange(len(shares), dtype=np.int32), counts).reshape(candidates, sets).T.copy()
        )
        self.log_chances = np.log(counts / sets).astype(np.float32)

    def loss(
        self, values: Tensor, words: Tensor, bias: Tensor, ids: Tensor, weights: Tensor, seed: Tensor
    ) -> Tensor:
        """The weighted sum of the cross-entropies of `values` (N, H) against `ids` (N,)."""
        chosen = ops.take(self.sets, ops.cast(seed, "int32") % len(self.sets), axis=0)
        correction = ops.take(bias, chosen) - ops.take(self.log_chances, chosen)
        others = as_logits(values, ops.take(words, chosen, axis=0), correction)
        others = ops.where(ops.equal(ids[:, None], chosen), FAR_BELOW, others)
        own = ops.sum(ops.cast(values, "float32") * ops.take(words, ids, axis=0), -1) + ops.take(bias, ids)
        top = ops.stop_gradient(ops.maximum(ops.max(others, -1), own))
        total = ops.sum(ops.exp(others - top[:, None]), -1) + ops.exp(own - top)
        return ops.sum(weights * (ops.log(total) + top - own))
