"""Choosing where a job runs. Beam takes seconds to import, so that is left as late as possible."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any

from pipeline.base import storage
from pipeline.base.imports import require
from pipeline.runners.pool import WorkerPool
from pipeline.stages.parcels import Carrier
from pipeline.tokenizer.encoding import use_threads

_LOCAL_RUNNERS = ("", "direct", "switchingdirect", "bundlebaseddirect", "fnapi")
_CLUSTER_WORKERS = 16  # To size the tasks for, when --workers doesn't say.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _prepare_worker(threads: int, warm_up: Callable[[], None] | None) -> None:
    use_threads(threads)
    if warm_up:
        warm_up()


class Launcher:
    def __init__(
        self, beam_flags: Sequence[str], own_flags: Sequence[str], workers: int | None, paths: Sequence[str]
    ) -> None:
        self._beam_flags = beam_flags
        self._options = self._cluster = None
        if beam_flags:
            self._options = require("pipeline.runners.beam_flags").parse_beam_flags(beam_flags, own_flags)
            given = self._options.get_all_options(drop_default=True)
            workers = workers or given.get("direct_num_workers")
            if given.get("runner", "").lower().removesuffix("runner") not in _LOCAL_RUNNERS:
                self._cluster = require("pipeline.runners.cluster").Cluster(self._options, beam_flags, paths)
        self.workers: int = workers or (_CLUSTER_WORKERS if self._cluster else usable_cores())
        self.is_dry_run: bool = bool(self._cluster and self._cluster.is_dry_run)

    @contextmanager
    def carrier(self, output: str) -> Iterator[Carrier]:
        """A local run spills to a folder that the next run for this output finds, and clears."""
        if self._cluster:
            yield Carrier()
            return
        folder = storage.join(output, ".maskmill-spill")
        if storage.is_url(output):
            name = hashlib.sha256(f"{os.getuid()} {output}".encode()).hexdigest()[:16]
            folder = os.path.join(tempfile.gettempdir(), f"maskmill-spill-{name}")
        with storage.locked(folder):
            storage.delete(storage.files_under(folder))
            try:
                yield Carrier(folder)
            finally:
                storage.delete_folder(folder)

    def run(
        self, chain: Callable[[Any, Any], Any], tasks: int, warm_up: Callable[[], None] | None = None
    ) -> Any:
        """`chain(pipeline, engine)` adds the job's transforms."""
        if self._cluster:
            return self._cluster.run(chain, tasks)
        # With fewer tasks than cores, as for one large archive, the tokenizer's threads use the rest.
        prepare = partial(_prepare_worker, max(1, self.workers // tasks), warm_up)
        with closing(WorkerPool(self.workers, prepare)) as pool:
            return require("pipeline.runners.local").run_locally(chain, self._options, pool)
