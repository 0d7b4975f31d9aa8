"""A linear-chain conditional random field for Keras 3.

Shapes: B sentences, T positions, K tags.
"""

from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from trainer.ner.model.forward_backward import forward_backward, max_step, product_step, scan, sum_step
from trainer.types import Tensor

_FORBIDDEN = -1e30  # Below any real score, yet finite, so that no gradient is NaN.
_TINY = 1e-30


class _Chain(NamedTuple):
    """A batch with each row's real positions moved to the front."""

    scores: Tensor  # (B, T, K): the emissions, with the start and end scores added
    is_real: Tensor  # (B, T)
    order: Tensor  # (B, T): where each position came from

    def restore(self, values: Tensor) -> Tensor:
        """Move values (B, T) or (B, T, K) back to the caller's positions, with zeros on padding."""
        is_real = self.is_real
        original = ops.argsort(self.order, axis=1)
        if len(values.shape) == 3:
            is_real = is_real[..., None]
            original = original[..., None]
        return ops.take_along_axis(ops.where(is_real, values, ops.zeros_like(values)), original, 1)


def _masked_sum(values: Tensor, mask: Tensor) -> Tensor:
    """From (B, T) to (B,)."""
    return ops.sum(ops.where(mask, values, 0.0), 1)


@keras.saving.register_keras_serializable("maskmill")
class CRF(keras.Layer):
    """Scores a tag sequence as its emissions plus learned start, transition and end scores.

    Emissions are (B, T, num_tags). A `mask` is (B, T), true on real positions, or the lengths (B,).
    `allowed_transitions` (from, to), `allowed_start` and `allowed_end` are constant boolean masks.
    The layer computes in float32 under any dtype policy.

        crf = CRF(num_tags=3)
        loss = -ops.mean(crf.log_likelihood(emissions, tags, mask))
        best_tags, best_score = crf.viterbi(emissions, mask)
        probabilities = crf.marginals(emissions, mask)

    Called with tags, the layer adds the mean negative log-likelihood to the model's losses, so `fit`
    needs no other loss. Called without, it returns the best tags.

        trainee = keras.Model([words, tags], crf(emissions, tags))
        tagger = keras.Model(words, crf(emissions))
    """

    def __init__(
        self,
        num_tags: int,
        allowed_transitions: Any = None,
        allowed_start: Any = None,
        allowed_end: Any = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        if num_tags < 1:
            raise ValueError(f"num_tags must be at least 1, but is {num_tags}.")
        self.num_tags = num_tags
        self.supports_masking = True
        given = {"transitions": allowed_transitions, "start": allowed_start, "end": allowed_end}
        shapes = {"transitions": (num_tags, num_tags), "start": (num_tags,), "end": (num_tags,)}
        self._allowed = {}
        for name, shape in shapes.items():
            allowed = np.ones(shape, bool) if given[name] is None else np.asarray(given[name], bool)
            if allowed.shape != shape or not allowed.any():
                raise ValueError(f"allowed_{name} must be booleans of shape {shape}, not all of them false.")
            self._allowed[name] = allowed
        self.transitions, self.start, self.end = (
            self.add_weight(name=name, shape=shape, initializer="zeros") for name, shape in shapes.items()
        )
        self.built = True

    def _constrained(self, name: str) -> Tensor:
        """Returns the weight of this name, with what is not allowed ruled out."""
        return ops.where(self._allowed[name], ops.convert_to_tensor(getattr(self, name)), _FORBIDDEN)

    def _add_start_and_end(self, emissions: Tensor, is_real: Tensor) -> Tensor:
        """Returns the emissions plus the start and end scores, and 0 on the padding, which comes last."""
        positions = ops.arange(ops.shape(emissions)[1], dtype="int32")[None, :, None]
        lengths = ops.sum(ops.cast(is_real, "int32"), 1)[:, None, None]
        scores = emissions + ops.where(ops.equal(positions, 0), self._constrained("start"), 0.0)
        scores += ops.where(ops.equal(positions, lengths - 1), self._constrained("end"), 0.0)
        return ops.where(is_real[..., None], scores, 0.0)

    def _chain(self, emissions: Tensor, mask: Tensor | None) -> _Chain:
        emissions = ops.cast(emissions, "float32")
        if len(emissions.shape) != 3 or emissions.shape[-1] != self.num_tags:
            raise ValueError(f"emissions must be (batch, time, {self.num_tags}), not {emissions.shape}.")
        length = ops.shape(emissions)[1]
        positions = ops.arange(length, dtype="int32")[None]
        mask = ops.ones_like(emissions[..., 0]) if mask is None else ops.convert_to_tensor(mask)
        mask = (
            positions < ops.cast(mask, "int32")[:, None] if len(mask.shape) == 1 else ops.cast(mask, "bool")
        )

        order = ops.argsort(ops.where(mask, positions, positions + length), axis=1)
        is_real = positions < ops.sum(ops.cast(mask, "int32"), 1, keepdims=True)
        emissions = ops.take_along_axis(emissions, order[..., None], 1)
        return _Chain(self._add_start_and_end(emissions, is_real), is_real, order)

    def _path_score(self, scores: Tensor, is_real: Tensor, tags: Tensor) -> Tensor:
        tags = ops.where(is_real, tags, 0)
        tag_scores = ops.take_along_axis(scores, tags[..., None], 2)[..., 0]  # (B, T)
        pairs = tags[:, :-1] * self.num_tags + tags[:, 1:]  # (B, T - 1)
        transition_scores = ops.take(ops.reshape(self._constrained("transitions"), [-1]), pairs)
        return ops.sum(tag_scores, 1) + _masked_sum(transition_scores, is_real[:, 1:])

    def _log_partition(self, chain: _Chain) -> Tensor:
        log_alpha, _ = forward_backward(
            chain.scores, chain.is_real, self._constrained("transitions"), sum_step
        )
        # Each step normalizes its message, so log Z is the sum of the normalizers.
        return _masked_sum(ops.logsumexp(chain.scores + log_alpha, -1), chain.is_real)

    def log_partition(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Returns (B,): the log of the summed exponentials of every allowed path's score."""
        return self._log_partition(self._chain(emissions, mask))

    def log_likelihood(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None) -> Tensor:
        """Returns (B,): the log-probability of the tags (B, T). A forbidden path gets about -1e30."""
        chain = self._chain(emissions, mask)
        tags = ops.take_along_axis(ops.cast(tags, "int32"), chain.order, 1)
        return self._path_score(chain.scores, chain.is_real, tags) - self._log_partition(chain)

    def training_log_partition(self, emissions: Tensor, real: Tensor) -> Tensor:
        """Returns `log_partition` at a fraction of its cost, for rows whose padding comes last.

        A step is a matrix product, so no (B, K, K) is held. The gradient of log Z is the marginals, so
        the steps are not differentiated. A forbidden transition has a weight of about e^-69, not 0, which
        matters only if two emissions differ by over 60.
        """
        scores = self._add_start_and_end(emissions, real)
        weights = ops.exp(self._constrained("transitions"))
        log_alpha, log_beta = forward_backward(
            ops.stop_gradient(scores), real, ops.stop_gradient(weights), product_step
        )
        log_partition = _masked_sum(ops.logsumexp(scores + log_alpha, -1), real)

        # The surrogate's gradient is the marginals of tags and of their pairs. Its value is replaced below.
        before = ops.stop_gradient(ops.softmax(scores + log_alpha))[:, :-1]
        after = ops.stop_gradient(ops.softmax(scores + log_beta))[:, 1:]
        tag_term = ops.logsumexp(scores + log_alpha + log_beta, -1)  # (B, T)
        pair_term = ops.log(ops.sum(ops.matmul(before, weights) * after, -1) + _TINY)  # (B, T - 1)
        surrogate = _masked_sum(tag_term, real) + _masked_sum(pair_term, real[:, 1:])
        return surrogate + ops.stop_gradient(log_partition - surrogate)

    def training_losses(self, emissions: Tensor, tags: Tensor, real: Tensor) -> Tensor:
        """Returns (B,): minus `log_likelihood`, computed by `training_log_partition`."""
        path_score = self._path_score(self._add_start_and_end(emissions, real), real, tags)
        return self.training_log_partition(emissions, real) - path_score

    def viterbi(self, emissions: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Returns the best tags (B, T), with 0 on padding, and their path's score (B,)."""
        chain = self._chain(emissions, mask)
        transitions = self._constrained("transitions")
        # With the best way to finish known for every tag, the best path can be walked from its start.
        _, best_to_end = forward_backward(chain.scores, chain.is_real, transitions, max_step)
        suffix_scores = chain.scores + best_to_end

        def best(scores: Tensor) -> Tensor:
            return ops.cast(ops.argmax(scores, -1), "int32")

        def next_tag(tag: Tensor, next_suffix_scores: Tensor) -> Tensor:
            return best(ops.take(transitions, tag, axis=0) + next_suffix_scores)

        # The tag at t + 1 is chosen by the scores at t + 1. What rolls round to the end is unused.
        tags = scan(next_tag, best(suffix_scores[:, 0]), ops.roll(suffix_scores, -1, axis=1))
        return chain.restore(tags), self._path_score(chain.scores, chain.is_real, tags)

    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Returns (B, T, K): the probability of each tag at each position, and 0 on padding."""
        chain = self._chain(emissions, mask)
        transitions = self._constrained("transitions")
        log_alpha, log_beta = forward_backward(chain.scores, chain.is_real, transitions, sum_step)
        return chain.restore(ops.softmax(chain.scores + log_alpha + log_beta))

    def call(
        self,
        emissions: Tensor,
        tags: Tensor | None = None,
        mask: Tensor | None = None,
        emissions_mask: Tensor | None = None,
    ) -> Tensor:
        """Keras passes an earlier layer's mask as `mask`, or as `emissions_mask` when there are tags."""
        mask = emissions_mask if mask is None else mask
        if tags is None:
            return self.viterbi(emissions, mask)[0]
        losses = -self.log_likelihood(emissions, tags, mask)
        self.add_loss(ops.mean(losses))
        return losses

    def compute_output_spec(
        self, emissions: Tensor, tags: Tensor | None = None, **_: Any
    ) -> keras.KerasTensor:
        if tags is None:
            return keras.KerasTensor(emissions.shape[:2], "int32")
        return keras.KerasTensor(emissions.shape[:1], "float32")

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None) -> None:
        return None

    def get_config(self) -> dict[str, Any]:
        masks = {
            f"allowed_{name}": None if mask.all() else mask.tolist() for name, mask in self._allowed.items()
        }
        return super().get_config() | {"num_tags": self.num_tags, **masks}
