"""The chief's writing, on a thread of its own, so that the devices don't wait for a disk or a bucket."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from maskmill.base.errors import InputError
from trainer.models.weights import Tensors
from trainer.training.checkpoints import Checkpoints
from trainer.training.metrics_log import MetricsLog
from trainer.training.run_folders import RunFolders
from trainer.training.trainable import Task

_SECONDS_BETWEEN_LOGS, _SECONDS_BETWEEN_CURVES = 5, 60


class Saver:
    def __init__(self, task: Task, folders: RunFolders, checkpoints: Checkpoints, start: int) -> None:
        self._task, self._folders, self._checkpoints = task, folders, checkpoints
        self.metrics = MetricsLog(folders, start)
        self._thread, self._pending = ThreadPoolExecutor(1), list[Future[None]]()
        self._logged = self._drawn = time.monotonic()

    def note(self, step: int, split: str, values: dict[str, Any]) -> None:
        self.metrics.add(step, split, values)
        if all(job.done() for job in self._pending):
            self.wait()  # For any failure.
            if time.monotonic() - self._logged > _SECONDS_BETWEEN_LOGS:
                self._logged = time.monotonic()
                self._pending.append(self._thread.submit(self.metrics.flush))

    def _export(self, state: Tensors) -> None:
        self._task.export(self._folders.model, {name: state[name] for name in self._task.weights})

    def save(self, state: Tensors, progress: dict[str, Any], exports: bool) -> None:
        """`state` is a copy. To bound the memory, this waits for the save before it."""

        def write() -> None:
            if exports:
                self._export(state)
            self.metrics.flush()
            self._checkpoints.save(progress["step"], state, progress)
            if (
                progress["step"] == self._task.steps
                or time.monotonic() - self._drawn > _SECONDS_BETWEEN_CURVES
            ):
                self._drawn = time.monotonic()
                self.metrics.draw_curves(self._task.curves)

        self.wait()
        self._pending.append(self._thread.submit(write))

    def export_again(self, step: int) -> None:
        """For a finished run whose model has been lost."""
        if (state := self._checkpoints.tensors_at(step)) is None:
            raise InputError(
                f"The model in {self._folders.model} is gone, and so is the checkpoint of step {step:,} "
                "that it was made from. Restore it, or train again with a new --output."
            )
        self._export(state)

    def wait(self) -> None:
        while self._pending:
            self._pending.pop(0).result()

    def close(self) -> None:
        self._thread.shutdown()
