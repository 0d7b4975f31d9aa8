"""How a step hands something to a later stage.

A job is one chain, with no side inputs, tagged outputs or metrics, because Beam's Dask runner gets those
wrong. So whatever has to skip ahead, such as a count for the manifest, is addressed to the stage that wants
it, and the steps in between never see it. A stage's data is partitioned, and `part` numbers the partitions.
"""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from maskmill.base.batches import batches_by_size

FINAL_STAGE = "Publish"
_PORTION_BYTES = 8 << 20

StepFunction = Callable[[Any], Iterable[Any]]


class Parcel(NamedTuple):
    stage: str
    part: int  # The stage runs once for each part that has parcels.
    topic: str
    content: Any

    def packed(self) -> bytes:
        return pickle.dumps(self.content, pickle.HIGHEST_PROTOCOL)


def report(topic: str, content: Any) -> Parcel:
    """Return a parcel for the last stage of a job, which has one part."""
    return Parcel(FINAL_STAGE, 0, topic, content)


@dataclass(frozen=True)
class Group:
    """The parcels for one part of a stage. They come in any order, and may be gone through again."""

    part: int
    packed: Callable[[str], Iterable[bytes]]  # By topic.
    time_window: str = ""  # Its name, in a windowed collection.

    def __getitem__(self, topic: str) -> Iterator[Any]:
        return map(pickle.loads, self.packed(topic))

    def portions(self, topic: str) -> Iterator[list[Any]]:
        """Yield a topic's contents in lists of a few megabytes."""
        for portion in batches_by_size(self.packed(topic), len, _PORTION_BYTES):
            yield list(map(pickle.loads, portion))


def run_step(function: StepFunction, elements: Iterable[Any]) -> Iterator[Any]:
    """Apply `function` to each element, and forward Parcels unchanged."""
    for element in elements:
        yield from [element] if isinstance(element, Parcel) else function(element)
        del element  # Or a batch would stay in memory while the next is being made.
