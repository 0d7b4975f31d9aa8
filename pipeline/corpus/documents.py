"""Former names, until their last users have moved."""

from collections.abc import Iterable, Iterator

from pipeline.corpus import document
from pipeline.corpus.options import CorpusOptions
from pipeline.corpus.ranges import Range
from pipeline.corpus.reading import read_documents
from pipeline.corpus.tally import Tally


def read_task(task: Iterable[Range], options: CorpusOptions, tally: Tally) -> Iterator[str]:
    return (each.text for each in read_documents(task, options, tally))


def in_batches(texts: Iterable[str], characters: int) -> Iterator[list[str]]:
    for batch in document.in_batches((document.Document("", text) for text in texts), characters):
        yield [each.text for each in batch]
