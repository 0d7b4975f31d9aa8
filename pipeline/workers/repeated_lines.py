"""Removing the lines that many documents have. A batch waits in a partition while its lines are counted."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from maskmill.corpus.document import Document, id_hash, in_batches
from maskmill.corpus.tally import Tally
from pipeline.curation.arrays import distinct, is_first, look_up
from pipeline.curation.lines import count_lines, without_lines
from pipeline.workers.batches import BATCH_CHARACTERS
from pipeline.workers.dropping import DroppedList
from pipeline.workers.history import History
from pipeline.workers.parcels import Group, Parcel, report
from pipeline.workers.route import Route

_CHARACTERS_A_PARCEL = 1 << 20  # Small enough to fill the partitions evenly.
_LINE, _DOCUMENTS, _PARTITION = range(3)  # The columns of a count.


@dataclass(frozen=True)
class LineSearch:
    least_documents: int
    history: History
    dropped: DroppedList

    @property
    def counting(self) -> Route:
        return Route("Count lines", self.history.partitions)

    @property
    def removing(self) -> Route:
        return Route("Remove lines", self.history.partitions)

    def hash_lines(self, batch: list[Document]) -> Iterator[Parcel]:
        counts = []
        for documents in in_batches(batch, _CHARACTERS_A_PARCEL):
            partition = id_hash(documents[0].id) % self.history.partitions
            yield Parcel(self.removing.stage, partition, "documents", documents)
            lines, document_counts = count_lines(documents)
            counts.append(
                np.column_stack([lines, document_counts.astype(np.uint64), np.full_like(lines, partition)])
            )
        rows = np.concatenate(counts)
        yield from self.counting.send_by_hash(rows, rows[:, _LINE])

    def find_repeated(self, group: Group) -> Iterator[Parcel]:
        totals = np.zeros((0, 2), np.uint64)
        for rows in self.counting.received(group):
            totals = np.concatenate([totals, rows[:, :_PARTITION]])
            totals = totals[np.argsort(totals[:, _LINE])]
            line_starts = np.flatnonzero(is_first(totals[:, _LINE]))
            totals = np.column_stack(
                [totals[line_starts, _LINE], np.add.reduceat(totals[:, _DOCUMENTS], line_starts)]
            )
        is_repeated = totals[:, _DOCUMENTS] >= self.least_documents
        yield from self.history.write("lines", group.part, totals[is_repeated, _LINE])
        for removed_earlier in self.history.read("lines", group.part):
            is_repeated |= look_up(removed_earlier[:, 0], totals[:, _LINE])[1]
        repeated = totals[is_repeated, _LINE]
        for rows in self.counting.received(group):
            rows = rows[look_up(repeated, rows[:, _LINE])[1]]
            yield from self.removing.send(rows[:, _LINE], rows[:, _PARTITION])

    def remove(self, group: Group) -> Iterator[list[Document] | Parcel]:
        repeated = distinct(np.concatenate([np.zeros(0, np.uint64), *self.removing.received(group)]))
        waiting = (document for documents in group["documents"] for document in documents)
        tally = Tally()
        for before in in_batches(waiting, BATCH_CHARACTERS):
            after, removed = without_lines(before, repeated)
            tally.counts["dropped_lines"] += removed
            emptied = [old for old, new in zip(before, after, strict=True) if not new.text]
            yield from self.dropped.add(emptied, "repeated_lines")
            if len(emptied) < len(after):
                yield [document for document in after if document.text]
        yield report("tally", tally)
