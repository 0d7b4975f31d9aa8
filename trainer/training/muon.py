"""Muon's update for a weight matrix: its momentum, orthogonalized so that every singular value is near 1."""

from collections import defaultdict

from keras import ops

from trainer.types import Tensor

_INITIAL_MOMENTUM = 0.8
_FINAL_MOMENTUM = 0.95
_MOMENTUM_WARMUP_STEPS = 3000
_ADAM_RMS = 0.2  # The usual RMS of AdamW's updates. Matching it lets both share a learning rate and a decay.
_NEWTON_SCHULZ_COEFFICIENTS = (3.4445, -4.7750, 2.0315)  # As Jordan et al. tuned them.
_NEWTON_SCHULZ_STEPS = 5


def momentum_coefficient(update_count: Tensor) -> Tensor:
    """Return the coefficient, which starts low because a new model's gradients soon go stale."""
    warmed_up = ops.minimum(update_count / _MOMENTUM_WARMUP_STEPS, 1.0)
    return _INITIAL_MOMENTUM + (_FINAL_MOMENTUM - _INITIAL_MOMENTUM) * warmed_up


def orthogonalize(matrices: Tensor) -> Tensor:
    """Orthogonalize a stack (N, rows, columns) by Newton-Schulz iteration, and scale it to AdamW's RMS."""
    _, rows, columns = matrices.shape
    is_tall = rows > columns
    # (N, short side, long side), so that the Gram matrix is the smaller of the two.
    wide = ops.swapaxes(matrices, 1, 2) if is_tall else matrices
    frobenius_norm = ops.sqrt(ops.sum(ops.square(wide), (1, 2), keepdims=True))
    wide /= frobenius_norm + 1e-12

    linear, cubic, quintic = _NEWTON_SCHULZ_COEFFICIENTS
    for _ in range(_NEWTON_SCHULZ_STEPS):
        # Both are (N, short side, short side).
        gram = ops.matmul(wide, ops.swapaxes(wide, 1, 2))
        polynomial = cubic * gram + quintic * ops.matmul(gram, gram)
        wide = linear * wide + ops.matmul(polynomial, wide)

    orthogonal = ops.swapaxes(wide, 1, 2) if is_tall else wide
    return orthogonal * (_ADAM_RMS * max(rows, columns) ** 0.5)


def updates(momenta: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return the update for each named matrix. Matrices of one shape are orthogonalized as one stack."""
    names_by_shape = defaultdict(list)
    for name, momentum in momenta.items():
        names_by_shape[tuple(momentum.shape)].append(name)
    by_name: dict[str, Tensor] = {}
    for names in names_by_shape.values():
        stack = orthogonalize(ops.stack([momenta[name] for name in names]))
        by_name.update(zip(names, ops.unstack(stack), strict=True))
    return by_name
