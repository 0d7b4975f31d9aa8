"""Running a job on the cores of this machine."""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from maskmill.base import storage
from maskmill.base.buckets import Connection
from maskmill.base.imports import require
from maskmill.base.terminal import keeping_root_logger
from maskmill.outputs.folder import OutputFolder
from maskmill.outputs.origin import key_of
from maskmill.tokenizer.encoding import use_threads
from pipeline.runners.pool import WorkerPool
from pipeline.runners.spill import SpillStore


def _prepare_worker(threads: int, connection: Connection, warm_up: Callable[[], object] | None) -> None:
    use_threads(threads)
    if warm_up:
        with connection.in_use():
            warm_up()


def _make_private_folder(folder: str) -> None:
    """Spilled parcels are pickles, so a folder is kept only if nobody else can have written there."""
    if os.path.lexists(folder):
        status = os.lstat(folder)
        if status.st_uid == os.getuid() and not status.st_mode & 0o077:
            return
        storage.delete_folder(folder)
    os.makedirs(folder, 0o700)


@dataclass(frozen=True)
class Machine:
    workers: int
    options: Any = None  # Beam's, if any were given.
    connection: Connection = field(default_factory=Connection)
    is_dry_run = False
    planned_workers = 8  # Not `workers`, so that a run can use the finished tasks of any other.

    def threads(self, tasks: int) -> int:
        """For each worker. With fewer tasks than cores, as for one large archive, threads use the rest."""
        return max(1, self.workers // tasks)

    def shuffle_folder(self, output: OutputFolder) -> str:
        """Return the local folder of a job's shuffle, which the next run for this output finds."""
        if not storage.is_url(output.path):
            return output.parts.folder_of("shuffle")
        return os.path.join(tempfile.gettempdir(), f"maskmill-spill-{key_of(os.getuid(), output.path)}")

    @contextmanager
    def pipeline(
        self,
        output: OutputFolder,
        tasks: int,
        warm_up: Callable[[], object] | None = None,
        needs: Sequence[str] = (),
        task_keys: Sequence[str] = (),
    ) -> Iterator[Any]:
        """A Beam pipeline to add a job to, which runs when the block ends.

        Workers first run `warm_up`. `needs` are the packages that they need beyond the base requirements.
        With `task_keys`, the shuffle of an earlier run is reused. The caller deletes it.
        """
        store = SpillStore(self.shuffle_folder(output), output.staging)
        _make_private_folder(store.folder)
        with closing(WorkerPool()) as pool, keeping_root_logger():
            pool.start(self.workers, partial(_prepare_worker, self.threads(tasks), self.connection, warm_up))
            runner = require("pipeline.runners.local").LocalRunner(
                pool.map, store, self.connection, task_keys
            )
            pipeline = require("apache_beam").Pipeline(runner, self.options)
            yield pipeline
            pipeline.run(test_runner_api=False)
