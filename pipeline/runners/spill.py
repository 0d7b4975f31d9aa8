"""The shuffle of a local run: parcels wait in files, and only their places are kept in memory."""

import os
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, NamedTuple

from maskmill.base import storage
from maskmill.base.buckets import Connection
from pipeline.workers.parcels import Group, Parcel, StepFunction, run_step


class Spilled(NamedTuple):
    """Where a parcel's content lies."""

    stage: str
    part: int
    topic: str
    file: str
    offset: int
    size: int


@dataclass(frozen=True)
class SpillStore:
    folder: str

    def _folder_of(self, stage: str) -> str:
        return os.path.join(self.folder, f"{zlib.crc32(stage.encode()):08x}")

    def write(self, parcels: Iterable[Parcel]) -> list[Spilled]:
        name = uuid.uuid4().hex[:16]
        spilled = []
        files: dict[str, BinaryIO] = {}
        with ExitStack() as stack:
            for parcel in parcels:
                if parcel.stage not in files:
                    os.makedirs(folder := self._folder_of(parcel.stage), exist_ok=True)
                    files[parcel.stage] = stack.enter_context(open(os.path.join(folder, name), "wb"))
                file = files[parcel.stage]
                spilled.append(Spilled(*parcel[:3], name, file.tell(), file.write(parcel.packed())))
        return spilled

    def _read(self, places: Sequence[Spilled], topic: str) -> Iterator[bytes]:
        for place in places:
            if place.topic == topic:
                with open(os.path.join(self._folder_of(place.stage), place.file), "rb", buffering=0) as file:
                    yield os.pread(file.fileno(), place.size, place.offset)

    def group(self, places: Sequence[Spilled]) -> Group:
        return Group(places[0].part, partial(self._read, places))

    def clear(self, stage: str) -> None:
        storage.delete_folder(self._folder_of(stage))


def run_bundle(
    functions: Sequence[StepFunction], store: SpillStore, connection: Connection, element: Any
) -> list[Spilled]:
    """In a worker: put one element through some steps, and spill the parcels that come out."""
    elements: Iterable[Any] = [element]
    for function in functions:
        elements = run_step(function, elements)
    with connection.in_use():
        return store.write(element for element in elements if isinstance(element, Parcel))
