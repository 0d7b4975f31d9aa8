"""The shuffle of a local run: parcels wait in files, and only their places are kept in memory.

A bundle is one element's way through the steps between two shuffles. A bundle with a key leaves a record of
its places, so that the same job, run again, finds its parcels and skips the work.
"""

import os
import uuid
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, NamedTuple

import google_crc32c

from maskmill.base import storage
from maskmill.base.buckets import Connection
from maskmill.base.errors import RunError
from maskmill.dataset.schema import Shard
from maskmill.outputs.parts import FinishedParts
from maskmill.outputs.spec import Fingerprint
from pipeline.workers.parcels import Group, Parcel, StepFunction, run_step
from pipeline.workers.progress import meter


class DamagedSpill(RunError):
    """A parcel's file is gone, or is not as it was written."""


class Spilled(NamedTuple):
    """Where a parcel's content lies."""

    stage: str
    part: int
    topic: str
    file: str
    offset: int
    size: int
    checksum: int


class Bundle(NamedTuple):
    """What a bundle has done."""

    places: list[Spilled]
    reused_documents: int = 0


@dataclass(frozen=True)
class SpillStore:
    folder: str
    staging: str  # Where steps write the files that they report as `Shard`s.

    @property
    def bundles(self) -> FinishedParts:
        return FinishedParts(os.path.join(self.folder, "bundles"))

    def _folder_of(self, stage: str) -> str:
        return os.path.join(self.folder, f"{zlib.crc32(stage.encode()):08x}")

    def write(self, parcels: Iterable[Parcel]) -> tuple[list[Spilled], dict[str, Fingerprint]]:
        """Spill the parcels. Returns their places, and the staged files that they report."""
        name = uuid.uuid4().hex[:16]
        spilled = []
        staged = {}
        files: dict[str, BinaryIO] = {}
        with ExitStack() as stack:
            for parcel in parcels:
                if parcel.stage not in files:
                    os.makedirs(folder := self._folder_of(parcel.stage), exist_ok=True)
                    files[parcel.stage] = stack.enter_context(open(os.path.join(folder, name), "wb"))
                file = files[parcel.stage]
                packed = parcel.packed()
                spilled.append(
                    Spilled(*parcel[:3], name, file.tell(), len(packed), google_crc32c.value(packed))
                )
                file.write(packed)
                if isinstance(parcel.content, Shard):
                    staged[parcel.content.path] = parcel.content.fingerprint
        return spilled, staged

    def _read(self, places: Sequence[Spilled], topic: str) -> Iterator[bytes]:
        for place in places:
            if place.topic == topic:
                path = os.path.join(self._folder_of(place.stage), place.file)
                try:
                    with open(path, "rb", buffering=0) as file:
                        packed = os.pread(file.fileno(), place.size, place.offset)
                except FileNotFoundError:
                    packed = b""
                if google_crc32c.value(packed) != place.checksum:
                    raise DamagedSpill(f"{path} was changed or deleted while the job ran. Run it again.")
                yield packed

    def group(self, places: Sequence[Spilled]) -> Group:
        return Group(places[0].part, partial(self._read, places))

    def clear(self, stage: str) -> None:
        storage.delete_folder(self._folder_of(stage))

    def clear_all(self) -> None:
        for name in storage.names_in(self.folder):
            storage.delete_folder(os.path.join(self.folder, name))


def run_bundle(
    functions: Sequence[StepFunction],
    store: SpillStore,
    connection: Connection,
    keyed: tuple[str | None, Any],
) -> Bundle:
    """In a worker: put one element through some steps, and spill the parcels that come out."""
    key, element = keyed
    with connection.in_use():
        if key and (earlier := store.bundles.result(key, store.staging)):
            return Bundle([Spilled(*place) for place in earlier["places"]], earlier["documents"])
        elements: Iterable[Any] = [element]
        for function in functions:
            elements = run_step(function, elements)
        documents_before = meter.documents
        places, staged = store.write(element for element in elements if isinstance(element, Parcel))
    if key:
        store.bundles.mark_finished(
            key, staged, {"places": places, "documents": meter.documents - documents_before}
        )
    return Bundle(places)
