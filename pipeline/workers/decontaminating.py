"""Dropping the documents that share text with the test files."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import compress

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.corpus.document import Document
from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.ranges import Range
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from maskmill.outputs.folder import OutputFolder
from pipeline.curation.contamination import SHORTEST_RUN, ForbiddenRuns
from pipeline.workers.dropping import DroppedList
from pipeline.workers.parcels import Parcel

FORBIDDEN_RUNS = "forbidden-runs"  # In the staging folder.


def _as_corpus(path: str, size: int, options: CorpusOptions) -> list[Document]:
    tally = Tally()
    documents = list(read_documents([Range(path, size, 0, size)], options, tally))
    log.info(f"--decontaminate reads {path} as a corpus, not as an annotation file.")
    if skipped := tally.counts["skipped"]:
        log.warning(f"{skipped:,} bad rows of {path} were skipped, so their text may stay in the dataset.")
    return documents


def _read_test_file(path: str, size: int, options: CorpusOptions) -> list[Document]:
    """It is an annotation file, or a part of the corpus, or a corpus that the flags were not meant for."""
    with suppress(InputError):
        tagged = read_annotations(path, AnnotationOptions(encoding=options.encoding))
        texts = [*(passage.text for passage in tagged.passages), *tagged.unused_texts]
        return [Document(path, text) for text in texts]
    with suppress(InputError):
        return _as_corpus(path, size, replace(options, id_field=None, on_error="fail"))
    return _as_corpus(path, size, replace(options, format="auto", text_field=None, id_field=None))


def _test_documents(paths: Sequence[str], options: CorpusOptions) -> Iterator[Document]:
    try:
        sizes = list_files(paths).sizes
    except InputError as error:
        raise InputError(str(error).replace("--input", "--decontaminate")) from None
    for path, size in sizes.items():
        yield from _read_test_file(path, size, options)


def read_test_files(paths: Sequence[str], options: CorpusOptions) -> bytes:
    """What workers need to know of them."""
    forbidden = ForbiddenRuns.of(_test_documents(paths, options))
    if not len(forbidden.runs):
        raise InputError(
            f"--decontaminate {' '.join(paths)} has no text of {SHORTEST_RUN} words or more, so nothing "
            "could match. Name the test corpus or the annotation file itself."
        )
    return forbidden.to_bytes()


@lru_cache(maxsize=1)
def staged_runs(output: OutputFolder) -> ForbiddenRuns:
    return ForbiddenRuns.from_bytes(output.read_worker_file(FORBIDDEN_RUNS))


def decontaminate(
    output: OutputFolder, dropped: DroppedList, documents: list[Document]
) -> Iterator[list[Document] | Parcel]:
    found = staged_runs(output).found_in(documents)
    yield from dropped.add(compress(documents, found), "contaminated")
    if not found.all():
        yield list(compress(documents, ~found))
