"""Listing the documents that a build drops, in `dropped/`."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from maskmill.base import storage
from maskmill.corpus.document import Document, id_hash
from maskmill.dataset.manifest import dropped_name
from maskmill.dataset.schema import DroppedDocument, Shard
from maskmill.outputs.folder import OutputFolder
from pipeline.workers.parcels import Group, Parcel, report
from pipeline.workers.route import Route
from pipeline.workers.window_folders import window_folder

OPENING = 100  # Characters of a dropped document that `inspect` may show.
_EXAMPLES_OF_A_REASON = 3
_MOST_FILES = 256
# The fields of a DroppedDocument, and the hash of the tokens of `kept`.
DROPPED = np.dtype([("id", "O"), ("reason", "O"), ("kept", "O"), ("opening", "O"), ("kept_hash", "<u8")])


def first_examples(dropped: Iterable[DroppedDocument]) -> list[DroppedDocument]:
    """The first few of each reason."""
    seen: Counter[str] = Counter()
    examples = []
    for document in dropped:
        seen[document.reason] += 1
        if seen[document.reason] <= _EXAMPLES_OF_A_REASON:
            examples.append(document)
    return examples


@dataclass(frozen=True)
class DroppedList:
    """Rows are shared among the files by id and sorted, so the files don't depend on how the job ran."""

    shards: int
    first_file: int = 0  # Its number, after those of an earlier build.

    @property
    def route(self) -> Route:
        return Route("List dropped documents", min(self.shards, _MOST_FILES))

    def add(self, documents: Iterable[Document], reason: str) -> Iterator[Parcel]:
        return self.add_rows(
            np.array([(d.id, reason, None, d.text[:OPENING], 0) for d in documents], DROPPED)
        )

    def add_rows(self, rows: np.ndarray) -> Iterator[Parcel]:
        return self.route.send(rows, np.array([id_hash(id) for id in rows["id"]], np.int64))

    def write(self, output: OutputFolder, group: Group) -> Iterator[Parcel]:
        dropped = [DroppedDocument(*row[:4]) for rows in self.route.received(group) for row in rows.tolist()]
        dropped.sort(key=lambda d: (d.id, d.reason, d.kept or "", d.opening))
        content = "".join([json.dumps(document.as_row()) + "\n" for document in dropped]).encode()
        name = dropped_name(self.first_file + group.part, self.first_file + self.route.parts)
        storage.write_bytes(window_folder(output, group.time_window).staged(name), content)
        yield report(
            "dropped file", Shard(name, len(dropped), len(content), hashlib.sha256(content).hexdigest())
        )
        yield report("dropped counts", Counter(document.reason for document in dropped))
        yield report("dropped examples", first_examples(dropped))
