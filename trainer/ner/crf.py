"""A linear-chain conditional random field for Keras 3."""

from collections.abc import Callable
from typing import Any, NamedTuple

import keras
import numpy as np
from keras import ops

from trainer.types import Tensor

_FORBIDDEN = -1e30  # Below any real score, yet finite, so that no gradient is NaN.
_TINY = 1e-30


class _Chain(NamedTuple):
    """A batch with each row's real positions moved to the front."""

    scores: Tensor  # (B, T, K): emissions, with the start and end scores added
    real: Tensor  # (B, T) bool
    last: Tensor  # (B, T) bool
    order: Tensor  # (B, T): where each position came from

    def restore(self, values: Tensor) -> Tensor:
        """Back to the caller's positions, with zeros on padding."""
        real, back = self.real, ops.argsort(self.order, axis=1)
        if len(values.shape) == 3:
            real, back = real[..., None], back[..., None]
        return ops.take_along_axis(ops.where(real, values, ops.zeros_like(values)), back, 1)


def _scan(step: Callable[[Tensor, Tensor], Tensor], first: Tensor, inputs: Tensor) -> Tensor:
    """The state before each position of `inputs` (B, T, ...), from `first` and `step(state, input)`."""
    inputs = ops.swapaxes(inputs, 0, 1)
    if keras.backend.backend() == "tensorflow":  # Where XLA can't differentiate through `ops.scan`.
        import tensorflow as tf

        states = ops.concatenate([first[None], tf.scan(step, inputs, first)[:-1]])
    else:
        _, states = ops.scan(lambda state, value: (step(state, value), state), first, inputs)
    return ops.swapaxes(states, 0, 1)


def _messages(scores: Tensor, transitions: Tensor, reduce: Callable[..., Tensor]) -> Tensor:
    """(B, T, K): for each tag, the paths that lead to it, reduced. Each step's maximum is taken out."""

    def step(incoming: Tensor, own: Tensor) -> Tensor:
        total = incoming + own
        total -= ops.stop_gradient(ops.max(total, -1, keepdims=True))
        return reduce(total[:, :, None] + transitions, axis=1)

    return _scan(step, ops.zeros_like(scores[:, 0]), scores)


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
    needs no other loss. Called without, it gives the best tags.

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
        self.num_tags, self.supports_masking = num_tags, True
        given = {"transitions": allowed_transitions, "start": allowed_start, "end": allowed_end}
        shapes = {"transitions": (num_tags, num_tags), "start": (num_tags,), "end": (num_tags,)}
        self._allowed = {}
        for name, shape in shapes.items():
            self._allowed[name] = (
                np.ones(shape, bool) if given[name] is None else np.asarray(given[name], bool)
            )
            if self._allowed[name].shape != shape or not self._allowed[name].any():
                raise ValueError(f"allowed_{name} must be booleans of shape {shape}, not all of them false.")
        self.transitions, self.start, self.end = (
            self.add_weight(name=name, shape=shape, initializer="zeros") for name, shape in shapes.items()
        )
        self.built = True

    def _scores(self, name: str) -> Tensor:
        return ops.where(self._allowed[name], ops.convert_to_tensor(getattr(self, name)), _FORBIDDEN)

    def _chain(self, emissions: Tensor, mask: Tensor | None) -> _Chain:
        emissions = ops.cast(emissions, "float32")
        if len(emissions.shape) != 3 or emissions.shape[-1] != self.num_tags:
            raise ValueError(f"emissions must be (batch, time, {self.num_tags}), not {emissions.shape}.")
        mask = ops.ones_like(emissions[..., 0]) if mask is None else ops.convert_to_tensor(mask)
        size = ops.shape(emissions)[1]
        at = ops.arange(size, dtype="int32")[None]
        mask = at < ops.cast(mask, "int32")[:, None] if len(mask.shape) == 1 else ops.cast(mask, "bool")
        lengths = ops.sum(ops.cast(mask, "int32"), 1, keepdims=True)
        order = ops.argsort(ops.where(mask, at, at + size), axis=1)
        real, last = at < lengths, ops.equal(at, lengths - 1)
        scores = ops.take_along_axis(emissions, order[..., None], 1)
        scores += ops.where(ops.equal(at, 0)[..., None], self._scores("start"), 0.0)
        scores += ops.where(last[..., None], self._scores("end"), 0.0)
        return _Chain(ops.where(real[..., None], scores, 0.0), real, last, order)

    def _from_the_end(self, chain: _Chain, reduce: Callable[..., Tensor]) -> Tensor:
        """Messages that run backwards from each row's last real position."""
        at = ops.arange(ops.shape(chain.real)[1], dtype="int32")
        lengths = ops.sum(ops.cast(chain.real, "int32"), 1, keepdims=True)
        mirror = ops.where(chain.real, lengths - 1 - at, at)[..., None]
        backwards = ops.transpose(self._scores("transitions"))
        return ops.take_along_axis(
            _messages(ops.take_along_axis(chain.scores, mirror, 1), backwards, reduce), mirror, 1
        )

    def _path_score(self, scores: Tensor, real: Tensor, tags: Tensor) -> Tensor:
        tags = ops.where(real, tags, 0)
        own = ops.take_along_axis(scores, tags[..., None], 2)[..., 0]
        moves = ops.take(
            ops.reshape(self._scores("transitions"), [-1]), tags[:, :-1] * self.num_tags + tags[:, 1:]
        )
        return ops.sum(own, 1) + ops.sum(ops.where(real[:, 1:], moves, 0.0), 1)

    def _log_partition(self, chain: _Chain) -> Tensor:
        totals = chain.scores + _messages(chain.scores, self._scores("transitions"), ops.logsumexp)
        taken_out = ops.stop_gradient(ops.max(totals, -1))
        return ops.sum(
            ops.where(chain.last, ops.logsumexp(totals, -1), ops.where(chain.real, taken_out, 0.0)), 1
        )

    def log_partition(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """(B,): the log of the summed exponentials of every allowed path's score."""
        return self._log_partition(self._chain(emissions, mask))

    def log_likelihood(self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None) -> Tensor:
        """(B,): the log-probability of the tags (B, T). A forbidden path gets about -1e30."""
        chain = self._chain(emissions, mask)
        tags = ops.take_along_axis(ops.cast(tags, "int32"), chain.order, 1)
        return self._path_score(chain.scores, chain.real, tags) - self._log_partition(chain)

    def training_losses(self, emissions: Tensor, tags: Tensor, real: Tensor) -> Tensor:
        """(B,): minus `log_likelihood`, for rows whose padding comes last, at a fraction of its cost.

        A step is a matrix product, so no (B, K, K) is held, and no gradient runs back through the steps: it
        is known to be the marginals. A move counts as forbidden only while emissions differ by under 60.
        """
        last = real & ~ops.pad(real[:, 1:], [[0, 0], [0, 1]])
        first = ops.equal(ops.arange(real.shape[1]), 0)[:, None]
        scores = emissions + ops.where(first, self._scores("start"), 0.0)
        scores = ops.where(
            real[..., None], scores + ops.where(last[..., None], self._scores("end"), 0.0), 0.0
        )
        weights = ops.exp(self._scores("transitions"))

        # Both directions advance together, as (B, T, 2, K). Padding passes no message on.
        both_ways = ops.stop_gradient(ops.stack([weights, ops.transpose(weights)]))
        own = ops.stop_gradient(ops.concatenate([scores, ops.cast(real, "float32")[..., None]], -1))
        own = ops.stack([own, ops.flip(own, 1)], 2)

        def step(incoming: Tensor, own: Tensor) -> Tensor:
            onward = ops.einsum("bdi,dij->bdj", ops.softmax(incoming + own[..., :-1]), both_ways)
            return ops.log(onward + _TINY) * own[..., -1:]

        messages = ops.stop_gradient(_scan(step, ops.zeros_like(own[:, 0, :, :-1]), own))
        forwards, backwards = messages[:, :, 0], ops.flip(messages[:, :, 1], 1)

        def total(values: Tensor, mask: Tensor) -> Tensor:
            return ops.sum(ops.where(mask, values, 0.0), 1)

        before, after = (ops.stop_gradient(ops.softmax(scores + way)) for way in (forwards, backwards))
        moves = ops.log(ops.sum(ops.matmul(before[:, :-1], weights) * after[:, 1:], -1) + _TINY)
        same_gradient = total(ops.logsumexp(scores + forwards + backwards, -1), real) + total(
            moves, real[:, 1:]
        )
        log_partition = total(ops.logsumexp(scores + forwards, -1), real)
        log_partition = same_gradient + ops.stop_gradient(log_partition - same_gradient)
        return log_partition - self._path_score(scores, real, tags)

    def viterbi(self, emissions: Tensor, mask: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The best tags (B, T), with 0 on padding, and their path's score (B,)."""
        chain = self._chain(emissions, mask)
        # With the best way to finish known for every tag, the best path can be walked from its start.
        outlook = chain.scores + self._from_the_end(chain, ops.max)
        transitions = self._scores("transitions")

        def best(scores: Tensor) -> Tensor:
            return ops.cast(ops.argmax(scores, -1), "int32")

        def step(tag: Tensor, following: Tensor) -> Tensor:
            return best(ops.take(transitions, tag, axis=0) + following)

        tags = _scan(step, best(outlook[:, 0]), ops.roll(outlook, -1, axis=1))
        return chain.restore(tags), self._path_score(chain.scores, chain.real, tags)

    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """(B, T, K): the probability of each tag at each position, and 0 on padding."""
        chain = self._chain(emissions, mask)
        forwards = _messages(chain.scores, self._scores("transitions"), ops.logsumexp)
        return chain.restore(ops.softmax(chain.scores + forwards + self._from_the_end(chain, ops.logsumexp)))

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
