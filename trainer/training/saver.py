"""Writing a run's files on a background thread, so that the devices don't wait for a disk or a bucket."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError
from trainer.models.folder import CONFIG
from trainer.models.weights import Tensors
from trainer.training.checkpoints import Checkpoints
from trainer.training.metrics_log import MetricsLog
from trainer.training.run_folders import RunFolders
from trainer.training.trainable import Task
from trainer.types import Scores

_SECONDS_BETWEEN_FLUSHES = 5
_SECONDS_BETWEEN_CURVES = 60


class Saver:
    """Writes the model, the checkpoints and the metrics of a run. Only the chief has one."""

    def __init__(self, task: Task, folders: RunFolders, checkpoints: Checkpoints, start: int) -> None:
        self._task = task
        self._model_folder = folders.model
        self._best_folder = folders.best_model
        self._checkpoints = checkpoints
        self.metrics = MetricsLog(folders, start)
        self._thread = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None
        self._last_flush = time.monotonic()
        self._last_curves = time.monotonic()

    def add_metrics(self, step: int, split: str, values: dict[str, Any]) -> None:
        """Add an entry to the metrics, which are flushed every few seconds. This never waits for a write."""
        self.metrics.add(step, split, values)
        if self._pending and not self._pending.done():
            return
        self.wait()  # Raises the error of the last write, if it failed.
        if time.monotonic() - self._last_flush > _SECONDS_BETWEEN_FLUSHES:
            self._last_flush = time.monotonic()
            self._pending = self._thread.submit(self.metrics.flush)

    def save(self, state: Tensors, progress: dict[str, Any], with_model: bool) -> None:
        """Start writing a checkpoint of `state`, a copy of the variables, and also the model if asked.

        This first waits for the previous save, so that copies can't pile up in memory.
        """
        self.wait()
        self._pending = self._thread.submit(self._write, state, progress, with_model)

    def set_aside(self, weights: Tensors, scores: Scores) -> None:
        """Start writing a model, from a copy of its weights, to the folder of the best one."""
        self.wait()
        self._pending = self._thread.submit(self._task.export, self._best_folder, weights, scores)

    def restore_best(self) -> None:
        """Copy the model that was set aside over the last one."""
        names = storage.names_in(self._best_folder)
        if CONFIG not in names:
            raise InputError(
                f"{self._best_folder} is gone, and it was clearly better than the last model. Restore it, or "
                "train again with a new --output."
            )
        for name in sorted(names, key=CONFIG.__eq__):  # The config goes last: it makes this a model.
            content = storage.read_bytes(storage.join(self._best_folder, name))
            storage.write_bytes(storage.join(self._model_folder, name), content)

    def discard_best(self) -> None:
        """Delete the model that was set aside, which has the same files as the last one."""
        if storage.names_in(self._best_folder):
            storage.delete(
                [storage.join(self._best_folder, name) for name in storage.names_in(self._model_folder)]
            )
            storage.delete_if_empty(self._best_folder)

    def save_model_from_checkpoint(self, step: int, scores: Scores) -> None:
        """Write the model again, for a finished run that has lost it."""
        state = self._checkpoints.tensors_at(step)
        if state is None:
            raise InputError(
                f"The model in {self._model_folder} is gone, and so is the checkpoint of step {step:,} "
                "that it was made from. Restore it, or train again with a new --output."
            )
        self._write_model(state, scores)

    def wait(self) -> None:
        """Wait for the write that is under way, and raise its error if it fails."""
        pending = self._pending
        self._pending = None
        if pending:
            pending.result()

    def close(self) -> None:
        self._thread.shutdown()

    def _write(self, state: Tensors, progress: dict[str, Any], with_model: bool) -> None:
        step = progress["step"]
        if with_model:
            self._write_model(state, progress["scores"])
        self.metrics.flush()
        self._checkpoints.save(step, state, progress)
        if time.monotonic() - self._last_curves > _SECONDS_BETWEEN_CURVES:
            self._last_curves = time.monotonic()
            self.metrics.draw_curves(self._task.curves)

    def _write_model(self, state: Tensors, scores: Scores) -> None:
        self._task.export(self._model_folder, {name: state[name] for name in self._task.weights}, scores)
