"""Running a job on the cores of this machine."""

import hashlib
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
from maskmill.tokenizer.encoding import use_threads
from pipeline.runners.pool import WorkerPool
from pipeline.runners.spill import SpillStore


def _prepare_worker(threads: int, connection: Connection, warm_up: Callable[[], object] | None) -> None:
    use_threads(threads)
    if warm_up:
        with connection.in_use():
            warm_up()


@contextmanager
def _spill_store(output: OutputFolder) -> Iterator[SpillStore]:
    """In a folder that the next run for this output finds, and clears."""
    folder = output.parts.folder_of("shuffle")
    if storage.is_url(folder):
        name = hashlib.sha256(f"{os.getuid()} {output.path}".encode()).hexdigest()[:16]
        folder = os.path.join(tempfile.gettempdir(), f"maskmill-spill-{name}")
    storage.delete_folder(folder)
    os.makedirs(folder, 0o700)  # Spilled parcels are pickles, so nobody else may write there.
    try:
        yield SpillStore(folder)
    finally:
        storage.delete_folder(folder)


@dataclass(frozen=True)
class Machine:
    workers: int
    options: Any = None  # Beam's, if any were given.
    connection: Connection = field(default_factory=Connection)
    is_dry_run = False

    def threads(self, tasks: int) -> int:
        """For each worker. With fewer tasks than cores, as for one large archive, threads use the rest."""
        return max(1, self.workers // tasks)

    @contextmanager
    def pipeline(
        self,
        output: OutputFolder,
        tasks: int,
        warm_up: Callable[[], object] | None = None,
        needs: Sequence[str] = (),
    ) -> Iterator[Any]:
        """A Beam pipeline to add a job to, which runs when the block ends.

        Workers first run `warm_up`. `needs` are the packages that they need beyond the base requirements.
        """
        with _spill_store(output) as store, closing(WorkerPool()) as pool, keeping_root_logger():
            pool.start(self.workers, partial(_prepare_worker, self.threads(tasks), self.connection, warm_up))
            runner = require("pipeline.runners.local").LocalRunner(pool.map, store, self.connection)
            pipeline = require("apache_beam").Pipeline(runner, self.options)
            yield pipeline
            pipeline.run(test_runner_api=False)
