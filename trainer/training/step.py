"""One training step, on any backend: each replica's gradients, their sum, and the update."""

import keras
from keras import ops

from trainer.backends.contract import Devices, Program
from trainer.models.dropout import as_seed, fold
from trainer.training.optimizer import Optimizer
from trainer.training.options import TrainingOptions
from trainer.training.trainable import Task
from trainer.types import Batch, Sums, Tensor

Gradients = tuple[list[Tensor], Sums]


def training_step(task: Task, optimizer: Optimizer, devices: Devices, options: TrainingOptions) -> Program:
    """`step(batches, steps_done, wants_to_stop)` trains on the next batch, and gives the task's sums,
    `norm`, `rate` and `stop`. The wish to stop is summed with the gradients, so that all hosts stop together.
    """
    accumulate = devices.options.accumulate

    @devices.compiled
    def own_gradients(batch: Batch, done: Tensor, replica: Tensor) -> Gradients:
        parts = {
            name: ops.reshape(rows, (accumulate, -1, *ops.shape(rows)[1:])) for name, rows in batch.items()
        }

        def of_turn(part: Tensor, turn: Tensor) -> tuple[Gradients, Tensor | int]:
            rows = batch if accumulate == 1 else {name: rows[part] for name, rows in parts.items()}
            seed = fold(fold(as_seed(options.seed), done), replica * accumulate + part)

            def scaled_loss() -> tuple[Tensor, Sums]:
                sums = task.loss(rows, seed, turn)
                return sums["loss"] * (optimizer.loss_scale() / options.batch_size), sums

            return devices.gradients(scaled_loss, task.weights, task.active_rows), task.turns(rows)

        def add_turn(part: Tensor, turn: Tensor, total: Gradients) -> tuple[Tensor, Tensor, Gradients]:
            found, turns = of_turn(part, turn)
            is_last = ops.cast(turn + 1 >= turns, "int32")
            return part + is_last, (turn + 1) * (1 - is_last), keras.tree.map_structure(ops.add, total, found)

        zero = ops.convert_to_tensor(0, "int32")
        if accumulate == 1 and isinstance(task.turns(batch), int):
            return of_turn(zero, zero)[0]
        sums = {name: ops.zeros(()) for name in ("loss", "rows", "units")}
        start = zero, zero, ([ops.zeros(shape) for shape in optimizer.shapes.values()], sums)
        return ops.while_loop(lambda part, *_: part < accumulate, add_turn, start)[2]

    apply = devices.compiled(optimizer.apply)

    def step(batch: Batch, done: Tensor, stop: Tensor) -> Sums:
        own, sums = own_gradients(batch, done, devices.replica())
        sums, gradients = devices.add_up(sums | {"stop": ops.cast(stop, "float32")}, own)
        factor = options.batch_size / sums["rows"] / optimizer.loss_scale()
        return sums | {"norm": apply(gradients, factor, done), "rate": optimizer.rate(done)}

    return devices.program(step, optimizer.state(), updates=True)
