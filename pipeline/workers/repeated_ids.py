"""Counting the documents whose --id-field value another one has too. Equal ids meet in one partition."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from maskmill.corpus.document import Document, id_hash, in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.reading import read_whole_documents
from maskmill.corpus.tally import KEPT_EXAMPLES, Tally
from pipeline.workers.batches import BATCH_CHARACTERS
from pipeline.workers.parcels import Group, Parcel, report
from pipeline.workers.route import Route

_ID = np.dtype([("id", "O"), ("is_new", "?")])


@dataclass(frozen=True)
class IdSearch:
    parts: int
    covered: frozenset[str] = frozenset()  # The files whose repeats an earlier run has counted.

    @property
    def route(self) -> Route:
        return Route("Count ids", self.parts)

    def _send(self, documents: Sequence[Document], is_new: bool) -> Iterator[Parcel]:
        rows = np.array([(document.id, is_new) for document in documents], _ID)
        return self.route.send(rows, np.array([id_hash(id) for id in rows["id"]], np.int64))

    def note(self, documents: list[Document]) -> Iterator[list[Document] | Parcel]:
        """Send a batch's ids to their partitions, and pass the batch on."""
        yield from self._send(documents, True)
        yield documents

    def read(self, reading: CorpusOptions, task: Task) -> Iterator[Parcel]:
        """Read a task for its ids, and send them to their partitions."""
        for byte_range in task:
            pieces = read_whole_documents([byte_range], reading, Tally())
            for documents in in_batches((piece for piece in pieces if not piece.start), BATCH_CHARACTERS):
                yield from self._send(documents, byte_range.path not in self.covered)

    def count(self, group: Group) -> Iterator[Parcel]:
        """Report the new documents that are not the first with their id."""
        new = Counter[str]()
        earlier: set[str] = set()
        for rows in self.route.received(group):
            new.update(rows["id"][rows["is_new"]])
            earlier.update(rows["id"][~rows["is_new"]])
        repeats = {id: extra for id, count in new.items() if (extra := count - (id not in earlier))}
        if repeats:
            examples = set(sorted(repeats)[:KEPT_EXAMPLES])
            yield report("tally", Tally(Counter(repeated_ids=sum(repeats.values())), repeated_ids=examples))
