"""The forward-backward algorithm of a linear-chain CRF, in Keras.

Shapes: B sentences, T positions, K tags. An axis of 2 is the direction: forwards, then backwards.
"""

from collections.abc import Callable

import keras
from keras import ops

from trainer.types import Tensor

_TINY = 1e-30

Step = Callable[[Tensor, Tensor], Tensor]
"""Takes the scores (B, 2, K) of the paths that end in each tag, and the transitions (2, K, K). Returns the
scores of the paths that lead to each next tag, less a constant."""


def max_step(scores: Tensor, transitions: Tensor) -> Tensor:
    """Keeps the best path, as Viterbi does."""
    scores -= ops.max(scores, -1, keepdims=True)
    return ops.max(scores[..., None] + transitions, axis=-2)


def sum_step(scores: Tensor, transitions: Tensor) -> Tensor:
    """Sums the paths. The constant is the log-sum-exp of `scores`."""
    return ops.logsumexp(ops.log_softmax(scores)[..., None] + transitions, axis=-2)


def product_step(scores: Tensor, exponentiated_transitions: Tensor) -> Tensor:
    """`sum_step` as a matrix product, which is faster but has less range."""
    return ops.log(ops.einsum("bdi,dij->bdj", ops.softmax(scores), exponentiated_transitions) + _TINY)


def scan(step: Callable[[Tensor, Tensor], Tensor], first_state: Tensor, inputs: Tensor) -> Tensor:
    """Returns the state before each position of `inputs` (B, T, ...). `step` returns the next state."""
    inputs = ops.swapaxes(inputs, 0, 1)
    if keras.backend.backend() == "tensorflow":  # There, XLA can't differentiate through `ops.scan`.
        import tensorflow as tf

        states = ops.concatenate([first_state[None], tf.scan(step, inputs, first_state)[:-1]])
    else:
        _, states = ops.scan(lambda state, value: (step(state, value), state), first_state, inputs)
    return ops.swapaxes(states, 0, 1)


def forward_backward(
    scores: Tensor, is_real: Tensor, transitions: Tensor, step: Step
) -> tuple[Tensor, Tensor]:
    """Returns `log_alpha` and `log_beta`, each (B, T, K), given scores (B, T, K) with the padding last.

    They score the paths that lead to a tag and that go on from it. Neither includes the tag's own score.
    """
    both_transitions = ops.stack([transitions, ops.transpose(transitions)])  # (2, K, K)
    # A scan takes one tensor, so the mask travels as one more column.
    columns = ops.concatenate([scores, ops.cast(is_real, "float32")[..., None]], -1)  # (B, T, K + 1)
    both_directions = ops.stack([columns, ops.flip(columns, 1)], 2)  # (B, T, 2, K + 1)

    def advance(message: Tensor, position: Tensor) -> Tensor:
        next_message = step(message + position[..., :-1], both_transitions)
        return ops.where(position[..., -1:] > 0, next_message, 0.0)  # Padding passes nothing on.

    messages = scan(advance, ops.zeros_like(both_directions[:, 0, :, :-1]), both_directions)
    return messages[:, :, 0], ops.flip(messages[:, :, 1], 1)
