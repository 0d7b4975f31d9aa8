"""The masked-token loss over the selected positions only, a chunk at a time.

How many are selected varies, and XLA wants fixed shapes. A cap would drop labels, so a loop runs over as
many fixed-size chunks as it takes. Each chunk's gradient is taken at once, and its logits are let go.
"""

from typing import NamedTuple

import tensorflow as tf

from pipeline.base.arithmetic import ceil_div
from trainer.bert.dropout import fold
from trainer.pretrain.model import PretrainingModel
from trainer.types import Tensor

_USUAL_CHUNK = 1024  # Each chunk also costs several passes over the embeddings, so small ones are slow.
_MOST_CHUNKS = 8  # Large batches run on accelerators, which want large matrices and few loop turns.


class TokenScores(NamedTuple):
    """One value for each position, 0 where it is not selected."""

    cross_entropy: Tensor
    entropy: Tensor
    correct: Tensor


def chunk_size(positions: int, mask_rate: float) -> int:
    """A size at which most batches need the same few chunks, with little to spare."""
    expected = positions * mask_rate
    usual_most = expected + 1.5 * expected**0.5
    chunks = min(ceil_div(usual_most, _USUAL_CHUNK), _MOST_CHUNKS)
    return min(positions, 8 * int(-(-usual_most / chunks // 8)))


def _score(logits: Tensor, ids: Tensor, penalty_weight: float) -> tuple[TokenScores, Tensor]:
    """Also gives the gradient of (cross-entropy - penalty_weight * entropy) with respect to the logits."""
    shifted = logits - tf.reduce_max(logits, -1, keepdims=True)
    exponentials = tf.exp(shifted)
    total = tf.reduce_sum(exponentials, -1, keepdims=True)
    expected = tf.reduce_sum(exponentials * shifted, -1, keepdims=True) / total
    own = tf.gather(shifted, ids, batch_dims=1)
    log_total = tf.math.log(total[:, 0])
    scores = TokenScores(log_total - own, log_total - expected[:, 0], tf.cast(own >= 0, tf.float32))
    gradient = exponentials / total * (1 + penalty_weight * (shifted - expected))
    return scores, gradient - tf.one_hot(ids, logits.shape[1])


def score_tokens(
    model: PretrainingModel,
    state: Tensor,
    ids: Tensor,
    weights: Tensor,
    chunk: int,
    penalty_weight: float | None = None,
    seed: Tensor | None = None,
) -> tuple[TokenScores, list[Tensor]]:
    """Score the rows of the encoder's `state` whose `weights` (B, L) are not 0, against `ids` (B, L).

    Given a `penalty_weight`, also gives the gradients of the weighted, penalized loss with respect to
    `state` and to each of `model.token_weights`.
    """
    count, shape = state.shape[0], ids.shape
    ids, weights = tf.reshape(ids, [count]), tf.reshape(weights, [count])
    is_selected = weights > 0
    order = tf.argsort(tf.cast(~is_selected, tf.int32), stable=True)  # The selected positions come first.
    # The last chunk is filled up with position 0, a [CLS], which is never selected.
    order = tf.reshape(tf.pad(order, [[0, -count % chunk]]), (-1, chunk))
    variables = [variable.value for variable in model.token_weights]

    def add_chunk(number: Tensor, scores: Tensor, gradients: list[Tensor]) -> tuple[Tensor, ...]:
        at = order[number]
        rows = tf.gather(state, at)
        with tf.GradientTape() as tape:
            tape.watch(rows)
            logits = model.token_logits(rows, fold(seed, number))
        chunk_scores, gradient = _score(logits, tf.gather(ids, at), penalty_weight or 0.0)
        scores = tf.tensor_scatter_nd_add(scores, at[:, None], tf.stack(chunk_scores, -1))
        if gradients:
            gradient *= tf.gather(weights, at)[:, None]
            of_rows, *of_variables = tape.gradient(logits, [rows, *variables], gradient)
            of_state = tf.tensor_scatter_nd_add(gradients[0], at[:, None], of_rows)
            gradients = [of_state, *map(tf.add, gradients[1:], of_variables)]
        return number + 1, scores, gradients

    zeros = [tf.zeros(x.shape, x.dtype) for x in (state, *variables)]
    selected = tf.reduce_sum(tf.cast(is_selected, tf.int32))
    _, scores, gradients = tf.while_loop(
        lambda number, *_: number * chunk < selected,
        add_chunk,
        (0, tf.zeros((count, 3)), [] if penalty_weight is None else zeros),
    )
    scores = tf.reshape(tf.where(is_selected[:, None], scores, 0.0), (*shape, 3))
    return TokenScores(*tf.unstack(scores, axis=-1)), gradients
