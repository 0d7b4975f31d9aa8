"""Running a Beam job on all the cores of this machine.

Beam's `FnApiRunner` runs in memory, where it opens no port and downloads nothing, and its DoFns hand
their work to a pool of processes. Beam's own `multi_processing` mode listens on every interface, hangs
when a worker dies, can't rebalance, and imports Beam anew in each worker.
"""

import gc
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import DirectOptions, PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.window import GlobalWindows

from pipeline.base.terminal import progress_bar
from pipeline.runners.pool import WorkerPool
from pipeline.stages.engine import Engine, Step, group

_pools: dict[int, WorkerPool] = {}  # A DoFn is pickled even in memory, so it holds only a key.


class _RunInPool(beam.DoFn):
    """Gathers its elements, which are only ranges and references, and runs them all at the end."""

    def __init__(self, pool: int, label: str, step: Step) -> None:
        self._pool, self._label, self._step = pool, label, step

    def start_bundle(self) -> None:
        self._elements: list[Any] = []

    def process(self, element: Any) -> None:
        self._elements.append(element)

    def finish_bundle(self) -> Iterator[Any]:
        results = _pools[self._pool].run(self._step, self._elements)
        count = len(self._elements)
        for outputs in progress_bar(
            iterable=results, total=count, desc=self._label, unit="part", disable=count < 2
        ):
            yield from map(GlobalWindows.windowed_value, outputs)


class _PoolEngine(Engine):
    def __init__(self, pool: int) -> None:
        self._pool = pool

    def start(self, pipeline: beam.Pipeline, tasks: Sequence[Any], spread: bool = False) -> beam.PCollection:
        return super().start(pipeline, tasks, spread)  # The pool does the spreading.

    def each(self, elements: beam.PCollection, label: str, step: Step) -> beam.PCollection:
        return elements | label >> beam.ParDo(_RunInPool(self._pool, label, step)).with_output_types(Any)

    def each_group(self, keyed: beam.PCollection, label: str, step: Step) -> beam.PCollection:
        groups = group(keyed, label) | f"{label}: list" >> beam.MapTuple(lambda k, values: (k, list(values)))
        return self.each(groups, label, step)


def run_locally(
    chain: Callable[[beam.Pipeline, Engine], Any], options: PipelineOptions | None, pool: WorkerPool
) -> None:
    options = options or PipelineOptions([])
    direct = options.view_as(DirectOptions)
    direct.direct_num_workers, direct.direct_running_mode = 1, "in_memory"
    logging.getLogger("apache_beam").setLevel(logging.CRITICAL)  # Failures are raised; once is enough.
    gc.freeze()  # Spares every later collection, and the exit, a walk through all of Beam's modules.
    _pools[id(pool)] = pool
    try:
        pipeline = beam.Pipeline(FnApiRunner(), options)
        chain(pipeline, _PoolEngine(id(pool)))
        pipeline.run().wait_until_finish()
    except Exception as error:
        raise pool.failure or error from None  # Beam turns the worker's exception into text.
    finally:
        del _pools[id(pool)]
