"""Muon's direction for a matrix: its momentum, with every singular value brought near to 1."""

from keras import ops

from trainer.types import Tensor

_FIRST_MOMENTUM, _LAST_MOMENTUM, _RISING_STEPS = 0.8, 0.95, 3000
_ADAM_RMS = 0.2  # The usual size of AdamW's changes. Matching it lets both share one rate and one decay.
_QUINTIC, _ITERATIONS = (3.4445, -4.7750, 2.0315), 5  # Of Newton-Schulz, as Jordan et al. tuned it.


def momentum_after(updates: Tensor) -> Tensor:
    """It starts low, as a new model's gradients soon go stale."""
    return _FIRST_MOMENTUM + (_LAST_MOMENTUM - _FIRST_MOMENTUM) * ops.minimum(updates / _RISING_STEPS, 1.0)


def orthogonalize(matrices: Tensor) -> Tensor:
    """For a stack (N, rows, columns)."""
    _, rows, columns = matrices.shape
    wide = ops.swapaxes(matrices, 1, 2) if rows > columns else matrices
    wide /= ops.sqrt(ops.sum(ops.square(wide), (1, 2), keepdims=True)) + 1e-12
    linear, cubic, quintic = _QUINTIC
    for _ in range(_ITERATIONS):
        gram = ops.matmul(wide, ops.swapaxes(wide, 1, 2))
        wide = linear * wide + ops.matmul(cubic * gram + quintic * ops.matmul(gram, gram), wide)
    return (ops.swapaxes(wide, 1, 2) if rows > columns else wide) * (_ADAM_RMS * max(rows, columns) ** 0.5)


def directions(momenta: dict[str, Tensor]) -> dict[str, Tensor]:
    """Matrices of one shape are worked on together."""
    by_shape: dict[tuple[int, ...], list[str]] = {}
    for name, momentum in momenta.items():
        by_shape.setdefault(tuple(momentum.shape), []).append(name)
    found: dict[str, Tensor] = {}
    for names in by_shape.values():
        stack = orthogonalize(ops.stack([momenta[name] for name in names]))
        found.update(zip(names, ops.unstack(stack), strict=True))
    return found
