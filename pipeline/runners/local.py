"""A Beam runner for maskmill's jobs on one machine.

Beam's own local runners hold a shuffle in memory at six times its size. With several processes they listen
on every interface, hang when a worker dies, can't rebalance, and import Beam anew in each worker. This one
takes a chain of `Create`, `Step` and `GroupStep`, fuses the steps between shuffles, and shuffles on disk.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.runners.runner import PipelineResult, PipelineRunner, PipelineState

from maskmill.base.buckets import Connection
from maskmill.base.terminal import progress_bar
from pipeline.runners.spill import Spilled, SpillStore, run_bundle
from pipeline.transforms.primitives import GroupStep, Step
from pipeline.workers.parcels import StepFunction

Map = Callable[[Callable[[Any], Any], Sequence[Any]], Iterator[Any]]


@dataclass
class _FusedSteps:
    label: str
    tasks: Sequence[Any] | None  # Without tasks, they work on the parcels for the stage `label`.
    functions: list[StepFunction] = field(default_factory=list)


class LocalRunner(PipelineRunner):
    def __init__(self, map: Map, store: SpillStore, connection: Connection) -> None:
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
        waiting: dict[str, dict[int, list[Spilled]]] = defaultdict(lambda: defaultdict(list))
        for steps in self._chain:
            groups = [self._store.group(places) for _, places in sorted(waiting.pop(steps.label, {}).items())]
            elements = steps.tasks or groups
            work = partial(run_bundle, steps.functions, self._store, self._connection)
            for _ in range(repeats):
                list(self._map(work, elements))
            for places in progress_bar(
                iterable=self._map(work, elements),
                total=len(elements),
                desc=steps.label,
                unit="part",
                disable=len(elements) < 2,
                delay=0 if steps.tasks else 0.5,
            ):
                for place in places:
                    waiting[place.stage][place.part].append(place)
            self._store.clear(steps.label)
        return PipelineResult(PipelineState.DONE)
