"""The batch that both contenders of `training_step` train on."""

import numpy as np

MASK_RATE = 0.15


def masked_batch(shape: list[int], vocab_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return random token ids without padding, and a mask of the positions that are selected for the loss."""
    generator = np.random.default_rng(0)
    selected = generator.random(shape) < MASK_RATE
    selected[:, 0] = False
    return generator.integers(5, min(vocab_size, 30_000), shape, np.int32), selected
