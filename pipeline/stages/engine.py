"""The operations that the jobs are chained from, as any Beam runner does them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import apache_beam as beam

Step = Callable[[Any], Iterable[Any]]


class _Run(beam.DoFn):
    def __init__(self, step: Step, beam_flags: Sequence[str]) -> None:
        self._step, self._beam_flags = step, beam_flags

    def process(self, element: Any) -> Iterable[Any]:
        return self._step(element)


def group(keyed: beam.PCollection, label: str) -> beam.PCollection:
    return keyed | f"{label}: shuffle" >> beam.GroupByKey().with_input_types(tuple[int, Any])


class Engine:
    """The jobs keep to one chain of Create, ParDo and GroupByKey, which is all that Dask runs correctly."""

    def __init__(self, beam_flags: Sequence[str] = ()) -> None:
        """The flags are for a runner that doesn't give its workers' file systems the pipeline's options."""
        self._beam_flags = beam_flags

    def start(self, pipeline: beam.Pipeline, tasks: Sequence[Any], spread: bool = True) -> beam.PCollection:
        return pipeline | "Plan" >> beam.Create(tasks, reshuffle=spread).with_output_types(Any)

    def each(self, elements: beam.PCollection, label: str, step: Step) -> beam.PCollection:
        return elements | label >> beam.ParDo(_Run(step, self._beam_flags))

    def each_group(self, keyed: beam.PCollection, label: str, step: Step) -> beam.PCollection:
        return self.each(group(keyed, label), label, step)

    def finish(self, results: beam.PCollection, label: str, step: Step) -> beam.PCollection:
        """Run a step once, on all the results as one group."""
        return self.each_group(results | f"{label}: one key" >> beam.Map(lambda r: (0, r)), label, step)
