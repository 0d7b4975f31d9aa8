"""The two transforms that every job is made of: a step on each element, and a step on each group."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import apache_beam as beam

from pipeline.transforms.connection import bucket_options, connection_of
from pipeline.workers.parcels import FINAL_STAGE, Group, Parcel, StepFunction, run_step
from pipeline.workers.route import Route

_Shuffled = tuple[str, str, bytes]  # The stage, the topic and the content of a parcel.


class _Run(beam.DoFn):
    def __init__(self, function: StepFunction, buckets: dict[str, Any]) -> None:
        self._function = function
        self._buckets = buckets

    def setup(self) -> None:
        self._connection = connection_of(self._buckets)

    def process(self, element: Any) -> Iterator[Any]:
        with self._connection.in_use():
            yield from run_step(self._function, [element])


class Step(beam.PTransform):
    """Calls `function(*args, element)` on each element but the parcels, and gives what that yields."""

    def __init__(self, label: str, function: Callable[..., Iterable[Any]], *args: Any) -> None:
        super().__init__(label)
        self.function = partial(function, *args)

    def expand(self, elements: beam.PCollection) -> beam.PCollection:
        run = _Run(self.function, bucket_options(elements.pipeline.options))
        return elements | "Run" >> beam.ParDo(run).with_output_types(Any)


def _keyed(parcel: Parcel) -> tuple[int, _Shuffled]:
    return parcel.part, (parcel.stage, parcel.topic, parcel.packed())


def with_window_name(
    grouped: tuple[int, Iterable[Any]], window: Any = beam.DoFn.WindowParam
) -> tuple[int, Iterable[Any], str]:
    """Adds the window's name, which sorts by its start and is fit for a folder."""
    is_global = isinstance(window, beam.window.GlobalWindow)
    return *grouped, "" if is_global else window.start.to_utc_datetime().isoformat().replace(":", "-")


def _run_group(
    function: StepFunction, stage: str, grouped: tuple[int, Iterable[_Shuffled], str]
) -> Iterator[Any]:
    """Runs the stage if the group has parcels for it, and passes the others on."""
    part, shuffled, window = grouped

    def packed(topic: str) -> Iterator[bytes]:
        return (content for *about, content in shuffled if about == [stage, topic])

    is_ours = False
    for address, topic, content in shuffled:
        if address == stage:
            is_ours = True
        else:
            yield Parcel(address, part, topic, pickle.loads(content))
    if is_ours:
        yield from function(Group(part, packed, window))


class GroupStep(beam.PTransform):
    """Groups the parcels for the stage `label` by part, and calls `function(*args, group)` on each group."""

    def __init__(self, label: str, function: Callable[..., Iterable[Any]], *args: Any) -> None:
        super().__init__(label)
        self.stage = label
        self.function = partial(function, *args)

    def expand(self, parcels: beam.PCollection) -> beam.PCollection:
        # The parcels for later stages go around the shuffle. Dask would double its partitions at each such
        # fork, so there they go through.
        forks = self.stage != FINAL_STAGE and type(parcels.pipeline.runner).__name__ != "DaskRunner"
        ours = parcels | "Ours" >> beam.Filter(lambda p, s: p.stage == s, self.stage) if forks else parcels
        results = (
            ours
            | "Key" >> beam.Map(_keyed).with_output_types(tuple[int, _Shuffled])
            | beam.GroupByKey()
            | "Window" >> beam.Map(with_window_name).with_output_types(Any)
            | Step("Each group", _run_group, self.function, self.stage)
        )
        if not forks:
            return results
        later = parcels | "Later" >> beam.Filter(lambda p, s: p.stage != s, self.stage)
        return (results, later) | beam.Flatten()


class Receive(beam.PTransform):
    """The `GroupStep` at the end of a route, after any rounds that its rows need to get there."""

    def __init__(self, route: Route, function: Callable[..., Iterable[Any]], *args: Any) -> None:
        super().__init__(route.stage)
        self._route = route
        self._function = partial(function, *args)

    def expand(self, parcels: beam.PCollection) -> beam.PCollection:
        for span in self._route.relays:
            parcels |= GroupStep(self._route.relay_stage(span), self._route.relay, span)
        return parcels | GroupStep(self._route.stage, self._function)
