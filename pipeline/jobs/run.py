"""One run of a job: planning the work that is left, running its stages, and keeping its finished parts."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from maskmill import __version__
from maskmill.base import storage
from maskmill.base.errors import LostJob, RunError
from maskmill.base.imports import require
from maskmill.base.terminal import log
from maskmill.corpus.layout import find_layout
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import LayoutFinder, Plan, Task, files_to_read, plan_tasks
from maskmill.corpus.selection import Listing
from maskmill.outputs.folder import OWN_PREFIX, OutputFolder
from maskmill.outputs.origin import Origin, key_of
from maskmill.outputs.parts import FinishedParts
from maskmill.outputs.spec import Index
from pipeline.runners.package import pinned
from pipeline.workers.part_job import Part, PartJob
from pipeline.workers.repeated_ids import IdSearch

if TYPE_CHECKING:
    from pipeline.runners.cluster import Cluster
    from pipeline.runners.machine import Machine

DRY_RUN = {"dry_run": True}
# The parts are the same however many workers there are, so that any run can use those of another.
PLANNED_WORKERS = 64
_SMALLEST_PART = 1 << 17  # Bytes of text.


@dataclass
class Run:
    site: "Machine | Cluster"
    reading: CorpusOptions
    folder: OutputFolder
    origin: Origin
    earlier: Index | None  # The published index, if its files stay.
    listing: Listing
    checksums: dict[str, str]  # Of each file of the listing.
    reused: int = 0  # Documents that came from the finished parts of a run that stopped.

    @property
    def new_files(self) -> Listing:
        """The input files that the earlier output doesn't cover."""
        if self.earlier is None:
            return self.listing
        covered = self.earlier.origin.inputs if self.folder.spec.is_appendable else self.checksums
        return Listing({path: size for path, size in self.listing.sizes.items() if path not in covered})

    @property
    def is_finished(self) -> bool:
        return self.earlier is not None and not files_to_read(self.new_files, self.reading)

    def plan(
        self, listing: Listing | None = None, workers: int = PLANNED_WORKERS, find: LayoutFinder = find_layout
    ) -> Plan:
        """Divide some files, by default the new ones, into the tasks of a `PartJob`."""
        return plan_tasks(listing or self.new_files, self.reading, workers, _SMALLEST_PART, find)

    def plan_shuffle(self) -> Plan:
        """Divide the new files into the larger tasks of a job with a shuffle."""
        return plan_tasks(self.new_files, self.reading, self.site.planned_workers)

    def parts(self, tasks: Sequence[Task], needs: Sequence[str] = (), *decisions: Any) -> list[Part]:
        """Give each task a key. It changes with the task's input, the settings, the versions of the packages
        that the job `needs`, and any `decisions` that the job has derived from all of its input."""
        settings = {name: value for name, value in self.origin.settings.items() if name != "input"}
        shared = key_of(
            __version__, pinned(needs), settings, self.earlier and self.earlier.build_id, decisions
        )
        parts = []
        for number, task in enumerate(tasks):
            ranges = [(each.path, self.checksums[each.path], each.start, each.end) for each in task]
            parts.append(Part(number, key_of(shared, ranges), task))
        return parts

    @contextmanager
    def pipeline(
        self,
        task_count: int,
        worker_files: Mapping[str, bytes] | None = None,
        warm_up: Callable[[], object] | None = None,
        needs: Sequence[str] = (),
        parts: Sequence[Part] = (),
    ) -> Iterator[tuple[Any, Any]]:
        """Yield a Beam pipeline, which runs when the block ends, and the module with the jobs' transforms.

        Beam takes seconds to import, so that happens here, while the workers start and run `warm_up`. Given
        the tasks as `parts`, a local run that fails keeps its shuffle, and the next goes on from there.
        """
        keys = [part.key for part in parts]
        with (
            self._claimed(worker_files or {}, keeps_shuffle=bool(parts)),
            self.site.pipeline(self.folder, task_count, warm_up, needs, keys) as pipeline,
        ):
            yield pipeline, require("pipeline.transforms.jobs")
        self.reused += getattr(pipeline.runner, "reused", 0)

    def write_parts(
        self,
        job: PartJob,
        tasks: Sequence[Task],
        worker_files: Mapping[str, bytes] | None = None,
        needs: Sequence[str] = (),
        *decisions: Any,
    ) -> None:
        """Write a part for each task that has none yet, and publish them all."""
        parts = self.parts(tasks, needs, *decisions)
        finished = self.folder.parts.results(part.key for part in parts)
        if finished:
            log.info(f"Going on from {len(finished):,} finished parts of {len(parts):,}.")
        elif self.folder.parts.any_finished():
            log.info(f"{self.folder.path} has no finished parts for these settings and this input.")
        self.reused = sum(result["stats"]["documents"] for result in finished.values())
        with self.pipeline(len(parts), worker_files, job.warm_up, needs) as (pipeline, stages):
            if job.counts_repeated_ids and self.reading.id_field:
                elements = [*parts, *self._other_tasks(tasks)]
                ids = IdSearch(len(elements), frozenset(self.listing.sizes.keys() - self.new_files.sizes))
                pipeline | stages.RunPartsAndCountIds(elements, job, ids, self.reading)
            else:
                pipeline | stages.RunParts(parts, job)

    def _other_tasks(self, tasks: Sequence[Task]) -> list[Task]:
        """Return tasks for the input files that are not among these."""
        paths = {byte_range.path for task in tasks for byte_range in task}
        others = Listing(
            {path: size for path, size in self.listing.sizes.items() if size and path not in paths}
        )
        return self.plan(others).tasks if others.sizes else []

    @contextmanager
    def _claimed(self, worker_files: Mapping[str, bytes], keeps_shuffle: bool) -> Iterator[None]:
        """Hold the staging folder while the block runs. A dry run writes nothing."""
        if self.site.is_dry_run:
            yield
            return
        try:
            self.folder.take_over()
            self.folder.stage(worker_files, self.origin)
            yield
        except LostJob:  # It may still be running, and need its files.
            raise
        except BaseException:
            with suppress(RunError, OSError):  # The first failure is the one to report.
                self._keep_finished_work(keeps_shuffle)
            raise
        self._delete_work()

    def _keep_finished_work(self, keeps_shuffle: bool) -> None:
        shuffle = self.site.shuffle_folder(self.folder)
        if shuffle and keeps_shuffle and FinishedParts(shuffle).any_finished():
            kept = [
                shuffle if storage.is_url(self.folder.path) else self.folder.parts.folder,
                self.folder.staging,
            ]
        else:
            self.folder.discard()
            if not self.folder.parts.any_finished():
                self._delete_work()
                return
            if shuffle:
                storage.delete_folder(shuffle)
            kept = [self.folder.parts.folder]
        log.warning(
            "The finished parts are kept, and the same command goes on from there. To discard them, delete "
            f"{' and '.join(kept)}."
        )

    def _delete_work(self) -> None:
        if shuffle := self.site.shuffle_folder(self.folder):
            storage.delete_folder(shuffle)
        self.folder.parts.delete()

    def clean_up(self) -> None:
        """Delete all that earlier runs have left beside a finished output."""
        self.folder.take_over()
        storage.delete_folder(self.folder.published(OWN_PREFIX))
        self._delete_work()

    def result(self) -> dict[str, Any]:
        """Return the published index as it is stored, or `DRY_RUN`."""
        if self.site.is_dry_run:
            return dict(DRY_RUN)
        return json.loads(storage.read_bytes(self.folder.published(self.folder.spec.index)))
