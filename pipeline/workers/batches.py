"""From a task to batches of documents that are ready for the tokenizer."""

from collections.abc import Iterator

from maskmill.corpus.document import Document, in_batches, in_pieces
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.reading import read_raw_documents
from maskmill.corpus.tally import Tally
from pipeline.workers.dropping import DroppedList
from pipeline.workers.parcels import Parcel, report

BATCH_CHARACTERS = 8 << 20  # A batch is scattered over many shards, and each block should still be large.


def read(options: CorpusOptions, task: Task) -> Iterator[list[Document] | Parcel]:
    tally = Tally()
    yield from in_batches(read_raw_documents(task, options, tally), BATCH_CHARACTERS)
    yield report("tally", tally)


def tidy(dropped: DroppedList, batch: list[Document]) -> Iterator[list[Document] | Parcel]:
    yield from dropped.add((d for d in batch if not d.text or d.text.isspace()), "empty")
    if documents := list(in_pieces(batch, Tally())):
        yield documents
