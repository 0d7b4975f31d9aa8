"""AdamW and Muon with a learning rate schedule, gradient clipping and loss scaling, all compilable.

Keras's AdamW has one learning rate for all weights, clips before the replicas' gradients are summed,
and can't be compiled inside a replica.
"""

from collections.abc import Sequence

import keras
import numpy as np
from keras import ops

from trainer.models.layers import variable
from trainer.models.weights import Weights
from trainer.training import muon
from trainer.training.options import TrainingOptions
from trainer.training.trainable import Task
from trainer.types import Tensor

_BETA_1 = 0.9
_BETA_2 = 0.999
_BETA_2_WITH_MUON = 0.98
_EPSILON = 1e-6
_TRAPEZOID_DECAY_SHARE = 0.4  # The share of the steps in which the learning rate falls.
_INITIAL_LOSS_SCALE = 2.0**15
_STEPS_TO_DOUBLE_LOSS_SCALE = 2000


class Optimizer:
    """Updates a task's weights: its `muon_weights` with Muon, and the rest with AdamW.

    A compiled step doesn't branch. So a step whose gradient isn't finite is skipped by `ops.where`, which
    keeps the old value of every variable.
    """

    def __init__(self, task: Task, options: TrainingOptions, scales_loss: bool, counter_dtype: str) -> None:
        self._task = task
        self._options = options
        self.scales_loss = scales_loss
        self._beta_2 = _BETA_2_WITH_MUON if task.muon_weights else _BETA_2

        self.gradient_shapes = {name: tuple(weight.shape) for name, weight in task.weights.items()}
        for name, rows in task.active_rows.items():
            self.gradient_shapes[name] = (len(rows), *self.gradient_shapes[name][1:])

        adam_weights = [name for name in task.weights if name not in task.muon_weights]
        self._muon_momenta = self._zeros_for(task.muon_weights)
        self._first_moments = self._zeros_for(adam_weights)
        self._second_moments = self._zeros_for(adam_weights)
        self._update_count = keras.Variable("zeros", (), counter_dtype, trainable=False)
        self._steps_since_overflow = keras.Variable("zeros", (), counter_dtype, trainable=False)
        self._loss_scale = keras.Variable(np.float32(_INITIAL_LOSS_SCALE), trainable=False)

    def state(self) -> Weights:
        """Return every variable that training changes, by its name in a checkpoint."""
        return {
            **self._task.weights,
            **{f"adam.mean.{name}": moment for name, moment in self._first_moments.items()},
            **{f"adam.square.{name}": moment for name, moment in self._second_moments.items()},
            **{f"muon.momentum.{name}": momentum for name, momentum in self._muon_momenta.items()},
            "adam.updates": self._update_count,
            "loss_scale": self._loss_scale,
            "loss_scale.since_overflow": self._steps_since_overflow,
        }

    def loss_scale(self) -> Tensor:
        """Return the factor by which to multiply the loss, so that float16 gradients don't underflow."""
        return ops.convert_to_tensor(self._loss_scale if self.scales_loss else 1.0, "float32")

    def learning_rate(self, steps_done: Tensor) -> Tensor:
        """Return the learning rate of the next step. It is not 0 even at the first and the last."""
        steps = self._task.steps
        warmup_steps = max(1, round(self._options.warmup * steps))
        decay_steps = steps - warmup_steps + 1
        if self._task.schedule == "trapezoid":
            decay_steps = min(decay_steps, round(_TRAPEZOID_DECAY_SHARE * steps) + 1)

        done = ops.cast(steps_done, "float32")
        rising = (done + 1) / warmup_steps
        falling = (steps - done) / decay_steps
        return self._options.learning_rate * ops.minimum(ops.minimum(rising, falling), 1.0)

    def apply(self, gradients: Sequence[Tensor], scale: Tensor, steps_done: Tensor) -> Tensor:
        """Update the weights with `scale` times the gradients, unless they aren't finite.

        Returns the global norm of the scaled gradients, before clipping.
        """
        norm = scale * ops.sqrt(sum(ops.sum(ops.square(gradient)) for gradient in gradients))
        is_finite = ops.isfinite(norm)
        scale *= self._options.clip_norm / ops.maximum(norm, self._options.clip_norm)
        clipped = {
            name: gradient * scale for name, gradient in zip(self._task.weights, gradients, strict=True)
        }

        update_count = self._update_count.value + ops.cast(is_finite, self._update_count.dtype)
        self._update_count.assign(update_count)
        count = ops.cast(ops.maximum(update_count, 1), "float32")

        updates = {name: self._adam(name, clipped[name], is_finite, count) for name in self._first_moments}
        momenta = {name: self._nesterov(name, clipped[name], is_finite, count) for name in self._muon_momenta}
        updates |= muon.updates(momenta)

        learning_rate = ops.where(is_finite, self.learning_rate(steps_done), 0.0)
        for name, update in updates.items():
            self._update_weight(name, update, learning_rate * self._task.rate_factors.get(name, 1.0))
        if self.scales_loss:
            self._adjust_loss_scale(is_finite)
        return norm

    def _zeros_for(self, names: Sequence[str]) -> Weights:
        return {name: variable("zeros", *self.gradient_shapes[name]) for name in names}

    def _adam(self, name: str, gradient: Tensor, is_finite: Tensor, count: Tensor) -> Tensor:
        """Advance a weight's two moments, and return Adam's update for it."""
        first = self._first_moments[name].value
        first = ops.where(is_finite, _BETA_1 * first + (1 - _BETA_1) * gradient, first)
        self._first_moments[name].assign(first)

        second = self._second_moments[name].value
        second = ops.where(
            is_finite, self._beta_2 * second + (1 - self._beta_2) * ops.square(gradient), second
        )
        self._second_moments[name].assign(second)

        first_bias_correction = 1 / (1 - _BETA_1**count)
        second_bias_correction = 1 / (1 - self._beta_2**count)
        return first * first_bias_correction / (ops.sqrt(second * second_bias_correction) + _EPSILON)

    def _nesterov(self, name: str, gradient: Tensor, is_finite: Tensor, count: Tensor) -> Tensor:
        """Advance a matrix's momentum, and return it with Nesterov's look-ahead, for Muon."""
        beta = muon.momentum_coefficient(count)
        momentum = self._muon_momenta[name].value
        momentum = ops.where(is_finite, beta * momentum + gradient, momentum)
        self._muon_momenta[name].assign(momentum)
        return ops.where(is_finite, beta * momentum + gradient, momentum)

    def _update_weight(self, name: str, update: Tensor, learning_rate: Tensor) -> None:
        """Subtract the update and the weight decay from a weight, or from its active rows only."""
        weight = self._task.weights[name]
        rows = self._task.active_rows.get(name)
        values = weight.value if rows is None else ops.take(weight, rows, axis=0)
        if len(weight.shape) > 1:  # Biases and norms don't decay.
            update += self._options.weight_decay * values
        values = values - learning_rate * update
        weight.assign(values if rows is None else ops.scatter_update(weight.value, rows[:, None], values))

    def _adjust_loss_scale(self, is_finite: Tensor) -> None:
        """Halve the loss scale after an overflow, and double it after a long streak without one."""
        streak = (self._steps_since_overflow.value + 1) % _STEPS_TO_DOUBLE_LOSS_SCALE
        streak *= ops.cast(is_finite, streak.dtype)
        self._steps_since_overflow.assign(streak)
        growth = ops.where(streak == 0, 2.0, 1.0)
        self._loss_scale.assign(self._loss_scale.value * ops.where(is_finite, growth, 0.5))
