"""AdamW and Muon with a schedule, global clipping and loss scaling, as one function to compile.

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

_BETA_1, _BETA_2, _BETA_2_BESIDE_MUON, _EPSILON = 0.9, 0.999, 0.98, 1e-6
_FALLING_SHARE = 0.4  # Of the steps, in a trapezoid.
_FIRST_LOSS_SCALE = 2.0**15
_STEPS_TO_DOUBLE_SCALE = 2000


class Optimizer:
    def __init__(self, task: Task, options: TrainingOptions, scales_loss: bool, counter_dtype: str) -> None:
        self._task, self._options, self.scales_loss = task, options, scales_loss
        self._beta_2 = _BETA_2_BESIDE_MUON if task.muon_weights else _BETA_2
        # Those of the gradients.
        self.shapes = {name: tuple(weight.shape) for name, weight in task.weights.items()}
        self.shapes |= {name: (len(rows), *self.shapes[name][1:]) for name, rows in task.active_rows.items()}
        self._momenta = {name: variable("zeros", *self.shapes[name]) for name in task.muon_weights}
        self._means, self._squares = (
            {
                name: variable("zeros", *shape)
                for name, shape in self.shapes.items()
                if name not in self._momenta
            }
            for _ in range(2)
        )
        self._updates, self._since_overflow = (
            keras.Variable("zeros", (), counter_dtype, trainable=False) for _ in range(2)
        )
        self._scale = keras.Variable(np.float32(_FIRST_LOSS_SCALE), trainable=False)

    def state(self) -> Weights:
        """Every variable that training changes."""
        return {
            **self._task.weights,
            **{f"adam.mean.{name}": mean for name, mean in self._means.items()},
            **{f"adam.square.{name}": square for name, square in self._squares.items()},
            **{f"muon.momentum.{name}": momentum for name, momentum in self._momenta.items()},
            "adam.updates": self._updates,
            "loss_scale": self._scale,
            "loss_scale.since_overflow": self._since_overflow,
        }

    def loss_scale(self) -> Tensor:
        return ops.convert_to_tensor(self._scale if self.scales_loss else 1.0, "float32")

    def rate(self, step: Tensor) -> Tensor:
        """For the step that follows `step` finished ones. Neither the first nor the last is 0."""
        done, steps = ops.cast(step, "float32"), self._task.steps
        rising = max(1, round(self._options.warmup * steps))
        falling = steps - rising + 1
        if self._task.schedule == "trapezoid":
            falling = min(falling, round(_FALLING_SHARE * steps) + 1)
        share = ops.minimum(ops.minimum((done + 1) / rising, (steps - done) / falling), 1.0)
        return self._options.learning_rate * share

    def apply(self, gradients: Sequence[Tensor], factor: Tensor, step: Tensor) -> Tensor:
        """Update with `factor` times the gradients, unless they aren't finite. Gives their norm."""
        norm = factor * ops.sqrt(sum(ops.sum(ops.square(gradient)) for gradient in gradients))
        finite = ops.isfinite(norm)
        factor *= self._options.clip_norm / ops.maximum(norm, self._options.clip_norm)
        updates = self._updates.value + ops.cast(finite, self._updates.dtype)
        self._updates.assign(updates)
        count, rate = ops.cast(ops.maximum(updates, 1), "float32"), ops.where(finite, self.rate(step), 0.0)
        clipped = {name: each * factor for name, each in zip(self._task.weights, gradients, strict=True)}
        changes = {name: self._adam(name, clipped[name], finite, count) for name in self._means}
        changes |= muon.directions(
            {name: self._nesterov(name, clipped[name], finite, count) for name in self._momenta}
        )
        for name, change in changes.items():
            self._descend(name, change, rate * self._task.rate_factors.get(name, 1.0))
        if self.scales_loss:
            self._adjust_scale(finite)
        return norm

    def _adam(self, name: str, gradient: Tensor, finite: Tensor, count: Tensor) -> Tensor:
        mean, square = self._means[name].value, self._squares[name].value
        mean = ops.where(finite, _BETA_1 * mean + (1 - _BETA_1) * gradient, mean)
        square = ops.where(finite, self._beta_2 * square + (1 - self._beta_2) * ops.square(gradient), square)
        self._means[name].assign(mean)
        self._squares[name].assign(square)
        mean_fix, square_fix = 1 / (1 - _BETA_1**count), 1 / (1 - self._beta_2**count)
        return mean * mean_fix / (ops.sqrt(square * square_fix) + _EPSILON)

    def _nesterov(self, name: str, gradient: Tensor, finite: Tensor, count: Tensor) -> Tensor:
        momentum, kept = self._momenta[name].value, muon.momentum_after(count)
        momentum = ops.where(finite, kept * momentum + gradient, momentum)
        self._momenta[name].assign(momentum)
        return ops.where(finite, kept * momentum + gradient, momentum)

    def _descend(self, name: str, change: Tensor, rate: Tensor) -> None:
        weight, rows = self._task.weights[name], self._task.active_rows.get(name)
        values = weight.value if rows is None else ops.take(weight, rows, axis=0)
        if len(weight.shape) > 1:
            change += self._options.weight_decay * values
        values = values - rate * change
        weight.assign(values if rows is None else ops.scatter_update(weight.value, rows[:, None], values))

    def _adjust_scale(self, finite: Tensor) -> None:
        streak = (self._since_overflow.value + 1) % _STEPS_TO_DOUBLE_SCALE
        streak *= ops.cast(finite, streak.dtype)
        self._scale.assign(self._scale.value * ops.where(finite, ops.where(streak == 0, 2.0, 1.0), 0.5))
        self._since_overflow.assign(streak)
