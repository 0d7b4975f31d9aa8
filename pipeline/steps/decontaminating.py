"""Dropping the documents that share text with the test files."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import compress

from pipeline.base.errors import InputError
from pipeline.base.staging import Staging
from pipeline.corpus.document import Document
from pipeline.corpus.listing import list_files
from pipeline.corpus.options import CorpusOptions
from pipeline.corpus.ranges import Range
from pipeline.corpus.reading import read_documents
from pipeline.corpus.tally import Tally
from pipeline.curation.contamination import SHORTEST_RUN, ForbiddenRuns
from pipeline.steps.dropping import DroppedList
from pipeline.steps.parcels import Parcel

FORBIDDEN_RUNS = "forbidden-runs"  # In the staging folder.


def _test_documents(paths: Sequence[str], options: CorpusOptions) -> Iterator[Document]:
    try:
        sizes = list_files(paths).sizes
    except InputError as error:
        raise InputError(str(error).replace("--input", "--decontaminate")) from None
    for path, size in sizes.items():
        yield from read_documents([Range(path, size, 0, size)], options, Tally())


def read_test_files(paths: Sequence[str], options: CorpusOptions) -> bytes:
    """What workers need to know of them."""
    forbidden = ForbiddenRuns.of(_test_documents(paths, options))
    if not len(forbidden.runs):
        raise InputError(
            f"--decontaminate {' '.join(paths)} has no text of {SHORTEST_RUN} words or more, so nothing "
            "could match. Name the test corpus or the tagged file itself."
        )
    return forbidden.to_bytes()


@lru_cache(maxsize=1)
def _staged_runs(staging: Staging) -> ForbiddenRuns:
    return ForbiddenRuns.from_bytes(staging.read_worker_file(FORBIDDEN_RUNS))


def decontaminate(
    staging: Staging, dropped: DroppedList, documents: list[Document]
) -> Iterator[list[Document] | Parcel]:
    found = _staged_runs(staging).found_in(documents)
    yield from dropped.add(compress(documents, found), "contaminated")
    if not found.all():
        yield list(compress(documents, ~found))
