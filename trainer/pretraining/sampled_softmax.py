"""A sampled softmax, for training narrow models, in which the full logits would be most of the work.

Each label competes with a few thousand candidates: all the common tokens, and a sample of the rare ones.
Subtracting the log of a candidate's inclusion probability from its logit keeps the normalizer unbiased.
"""

import numpy as np
from keras import ops

from maskmill.base.arithmetic import ceil_div
from trainer.models.attention import FAR_BELOW
from trainer.pretraining.model import as_logits
from trainer.types import Tensor

CANDIDATES = 2048


def _inclusion_counts(frequencies: np.ndarray, set_count: int, candidates: int) -> np.ndarray:
    """Return the number of candidate sets that each token is in, (V,), such that all sets are equally large.

    The count is proportional to frequency ** 0.75, but at least 1 and at most `set_count`.
    """
    smoothed = frequencies**0.75

    def counts_at(scale: float) -> np.ndarray:
        return np.clip(np.floor(scale * smoothed * set_count), 1, set_count).astype(int)

    # Bisect for the smallest scale that fills every set.
    low = 0.0
    high = 1.0 / frequencies.min()
    for _ in range(100):
        middle = (low + high) / 2
        if counts_at(middle).sum() >= set_count * candidates:
            high = middle
        else:
            low = middle
    counts = counts_at(high)
    # Tokens of equal frequency step up together, which can leave a remainder.
    for _ in range(counts.sum() % set_count):
        counts[np.argmax(counts * (counts < set_count))] -= 1
    return counts


class SampledSoftmax:
    """Fixed sets of candidate tokens, drawn from the label `frequencies` (V,). Each step uses one set."""

    def __init__(self, frequencies: np.ndarray, candidates: int = CANDIDATES) -> None:
        set_count = max(256, ceil_div(8 * len(frequencies), candidates))
        counts = _inclusion_counts(frequencies, set_count, candidates)
        # Dealing the copies of each token to consecutive sets never puts two of them in one set.
        copies = np.repeat(np.arange(len(frequencies), dtype=np.int32), counts)
        self.candidate_sets = copies.reshape(-1, set_count).T.copy()  # (sets, C)
        self.log_inclusion = np.log(counts / set_count).astype(np.float32)  # (V,)

    def loss(
        self,
        features: Tensor,
        embeddings: Tensor,
        bias: Tensor,
        labels: Tensor,
        weights: Tensor,
        seed: Tensor,
    ) -> Tensor:
        """Return the weighted sum of the cross-entropies of `features` (N, H) against `labels` (N,)."""
        set_index = ops.cast(seed, "int32") % len(self.candidate_sets)
        candidates = ops.take(self.candidate_sets, set_index, axis=0)  # (C,)
        corrected_bias = ops.take(bias, candidates) - ops.take(self.log_inclusion, candidates)
        logits = as_logits(features, ops.take(embeddings, candidates, axis=0), corrected_bias)  # (N, C)
        # The label is counted separately, so it must not also count as a candidate.
        logits = ops.where(ops.equal(labels[:, None], candidates), FAR_BELOW, logits)
        label_embeddings = ops.take(embeddings, labels, axis=0)  # (N, H)
        label_logits = ops.sum(ops.cast(features, "float32") * label_embeddings, -1) + ops.take(bias, labels)
        largest = ops.stop_gradient(ops.maximum(ops.max(logits, -1), label_logits))  # (N,)
        normalizer = ops.sum(ops.exp(logits - largest[:, None]), -1) + ops.exp(label_logits - largest)
        return ops.sum(weights * (ops.log(normalizer) + largest - label_logits))
