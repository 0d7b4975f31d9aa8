"""A Beam runner for maskmill's jobs on one machine.

Beam's own local runners hold a shuffle in memory at six times its size. With several processes they listen
on every interface, hang when a worker dies, can't rebalance, and import Beam anew in each worker. This one
takes a chain of `Create`, `Step` and `GroupStep`, fuses the steps between shuffles, and shuffles on disk.

Given a key for each task, it also goes on from an earlier run's bundles. A later bundle's key follows from
the files of its parcels, so whatever is made again is followed by all that depends on it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.runners.runner import PipelineResult, PipelineRunner, PipelineState

from maskmill.base import storage
from maskmill.base.buckets import Connection
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.outputs.origin import key_of
from pipeline.runners.spill import DamagedSpill, Spilled, SpillStore, run_bundle
from pipeline.runners.stage_progress import StageProgress
from pipeline.transforms.primitives import GroupStep, Step
from pipeline.workers.parcels import FINAL_STAGE, StepFunction
from pipeline.workers.progress import Progress

Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]


@dataclass
class _FusedSteps:
    label: str
    tasks: Sequence[Any] | None  # Without tasks, they work on the parcels for the stage `label`.
    functions: list[StepFunction] = field(default_factory=list)


class LocalRunner(PipelineRunner):
    def __init__(self, map: Map, store: SpillStore, connection: Connection, task_keys: Sequence[str]) -> None:
        self.reused = 0  # Documents whose bundles an earlier run had finished.
        self._task_keys = task_keys
        self._map = map
        self._store = store
        self._connection = connection
        self._chain: list[_FusedSteps] = []

    def apply(self, transform: beam.PTransform, input: Any, options: PipelineOptions) -> Any:
        if isinstance(transform, beam.Create):
            self._chain.append(_FusedSteps("", transform.values))
        elif isinstance(transform, GroupStep):
            self._chain.append(_FusedSteps(transform.stage, None, [transform.function]))
        elif isinstance(transform, Step):
            self._chain[-1].label = self._chain[-1].label or transform.label
            self._chain[-1].functions.append(transform.function)
        else:
            return super().apply(transform, input, options)
        return beam.PCollection(input.pipeline)

    def run_pipeline(self, pipeline: beam.Pipeline, options: PipelineOptions) -> PipelineResult:
        repeats = options.view_as(DirectOptions).direct_runner_bundle_repeat
        if finished := len(set(storage.names_in(self._store.bundles.folder)).intersection(self._task_keys)):
            log.info(f"Going on from {finished:,} finished parts of {len(self._task_keys):,}.")
            try:
                return self._run_chain(repeats)
            except DamagedSpill:
                log.info("Some of the earlier run's work is gone or damaged, so the job starts again.")
        self._store.clear_all()
        return self._run_chain(repeats)

    def _run_chain(self, repeats: int) -> PipelineResult:
        self.reused = 0
        waiting: dict[str, dict[int, list[Spilled]]] = defaultdict(lambda: defaultdict(list))
        for steps in self._chain:
            if steps.tasks:
                keys: Sequence[str | None] = self._task_keys or [None for _ in steps.tasks]
                keyed = list(zip(keys, steps.tasks, strict=True))
            else:
                groups = [places for _, places in sorted(waiting.pop(steps.label, {}).items())]
                keyed = [(self._key_of_group(places), self._store.group(places)) for places in groups]
            try:
                for place in self._run_stage(steps, keyed, repeats):
                    waiting[place.stage][place.part].append(place)
            except InputError:
                if steps.label == FINAL_STAGE:  # The corpus is of no use, and so is the work on it.
                    self._store.clear_all()
                raise
            self._store.clear(steps.label)
        return PipelineResult(PipelineState.DONE)

    def _key_of_group(self, places: Sequence[Spilled]) -> str | None:
        stage, part, *_ = places[0]
        if not self._task_keys or stage == FINAL_STAGE:
            return None
        return key_of(self._store.staging, stage, part, sorted({place.file for place in places}))

    def _run_stage(
        self, steps: _FusedSteps, keyed: list[tuple[str | None, Any]], repeats: int
    ) -> Iterator[Spilled]:
        """Run a bundle for each element, and yield the places of the parcels that come out."""
        work = partial(run_bundle, steps.functions, self._store, self._connection)
        for _ in range(repeats):
            list(self._map(work, [(None, element) for _, element in keyed]))
        with closing(StageProgress(steps.label, len(keyed))) as progress:
            for message in self._map(work, keyed):
                if isinstance(message, Progress):
                    progress.add(documents=message.documents)
                else:
                    progress.add(1, message.reused_documents)
                    self.reused += message.reused_documents
                    yield from message.places
