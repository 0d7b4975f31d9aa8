"""One training step, on any backend: each replica's gradients, their sum over replicas, and the update."""

import keras
from keras import ops

from trainer.backends.contract import Devices, Program
from trainer.models.dropout import as_seed, fold
from trainer.training.optimizer import Optimizer
from trainer.training.options import TrainingOptions
from trainer.training.trainable import Task
from trainer.types import Batch, Sums, Tensor

GradientsAndSums = tuple[list[Tensor], Sums]


def training_step(task: Task, optimizer: Optimizer, devices: Devices, options: TrainingOptions) -> Program:
    """Return the function `step(batches, steps_done, wants_to_stop)`, which trains on the next batch.

    It returns the task's sums, the gradient's `norm`, the learning `rate`, and `stop`. That is the sum of
    `wants_to_stop` over all replicas, so that every host learns at the same step that one was told to stop.
    """
    micro_batch_count = devices.options.accumulate  # On each replica.

    @devices.compiled
    def replica_gradients(batch: Batch, steps_done: Tensor, replica: Tensor) -> GradientsAndSums:
        """Sum the gradients over this replica's micro-batches, and over the turns that each one takes."""
        # Each is (micro-batches, rows, ...).
        stacked = {
            name: ops.reshape(rows, (micro_batch_count, -1, *ops.shape(rows)[1:]))
            for name, rows in batch.items()
        }

        def micro_batch_at(index: Tensor) -> Batch:
            if micro_batch_count == 1:
                return batch
            return {name: rows[index] for name, rows in stacked.items()}

        def gradients_of(micro_batch: Batch, index: Tensor, turn: Tensor) -> GradientsAndSums:
            step_seed = fold(as_seed(options.seed), steps_done)
            seed = fold(step_seed, replica * micro_batch_count + index)

            def scaled_loss() -> tuple[Tensor, Sums]:
                sums = task.loss(micro_batch, seed, turn)
                return sums["loss"] * (optimizer.loss_scale() / options.batch_size), sums

            return devices.gradients(scaled_loss, task.weights, task.active_rows)

        def has_more(index: Tensor, *_: object) -> Tensor:
            return index < micro_batch_count

        def accumulate(
            index: Tensor, turn: Tensor, totals: GradientsAndSums
        ) -> tuple[Tensor, Tensor, GradientsAndSums]:
            micro_batch = micro_batch_at(index)
            totals = keras.tree.map_structure(ops.add, totals, gradients_of(micro_batch, index, turn))
            is_last_turn = ops.cast(turn + 1 >= task.turns(micro_batch), "int32")
            next_index = index + is_last_turn
            next_turn = (turn + 1) * (1 - is_last_turn)
            return next_index, next_turn, totals

        zero = ops.convert_to_tensor(0, "int32")
        takes_one_turn = isinstance(task.turns(batch), int)
        if micro_batch_count == 1 and takes_one_turn:
            return gradients_of(batch, zero, zero)
        zero_gradients = [ops.zeros(shape) for shape in optimizer.gradient_shapes.values()]
        zero_sums = {name: ops.zeros(()) for name in ("loss", "rows", "units")}
        _, _, totals = ops.while_loop(has_more, accumulate, (zero, zero, (zero_gradients, zero_sums)))
        return totals

    apply_gradients = devices.compiled(optimizer.apply)

    def step(batch: Batch, steps_done: Tensor, wants_to_stop: Tensor) -> Sums:
        local_gradients, local_sums = replica_gradients(batch, steps_done, devices.replica())
        local_sums = local_sums | {"stop": ops.cast(wants_to_stop, "float32")}
        sums, gradients = devices.add_up(local_sums, local_gradients)
        # The loss was scaled, and divided by the batch size. This makes it the mean over the real rows.
        scale = options.batch_size / sums["rows"] / optimizer.loss_scale()
        norm = apply_gradients(gradients, scale, steps_done)
        return sums | {"norm": norm, "rate": optimizer.learning_rate(steps_done)}

    return devices.program(step, optimizer.state(), updates=True)
