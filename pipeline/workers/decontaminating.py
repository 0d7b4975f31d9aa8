"""Keeping test text out: `build` drops each document that shares any. `label` and `vocab` cut it out."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import compress

from maskmill.corpus.document import Document
from maskmill.corpus.tally import Tally
from maskmill.outputs.folder import OutputFolder
from pipeline.curation.contamination import ForbiddenRuns
from pipeline.workers.dropping import DroppedList
from pipeline.workers.parcels import Parcel

FORBIDDEN_RUNS = "forbidden-runs"  # The name of the workers' file.
# What `cut_test_text` counts: the documents that go whole, those that lose a part, and all the words that go.
CUT_COUNTS = ("contaminated_documents", "trimmed_documents", "contaminated_words")


@lru_cache(maxsize=1)
def _staged_runs(output: OutputFolder) -> ForbiddenRuns:
    return ForbiddenRuns.from_bytes(output.read_worker_file(FORBIDDEN_RUNS))


def decontaminate(
    output: OutputFolder, dropped: DroppedList, documents: list[Document]
) -> Iterator[list[Document] | Parcel]:
    """Yield the documents that share no test text, and list the others as dropped."""
    found = _staged_runs(output).found_in(documents)
    yield from dropped.add(compress(documents, found), "contaminated")
    if not found.all():
        yield list(compress(documents, ~found))


def cut_test_text(output: OutputFolder, documents: list[Document], tally: Tally) -> Iterator[Document]:
    """Yield the documents without the sentences that they share with test text, and count what goes."""
    runs = _staged_runs(output)
    for document, is_contaminated in zip(documents, runs.found_in(documents), strict=True):
        if not is_contaminated:
            yield document
            continue
        rest, cut_words = runs.cut_from(document.text)
        tally.counts["contaminated_words"] += cut_words
        tally.counts["trimmed_documents" if rest else "contaminated_documents"] += 1
        if rest:
            yield document._replace(text=rest)
