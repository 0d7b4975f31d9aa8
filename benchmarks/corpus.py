"""A whole corpus in memory."""

from collections.abc import Sequence

from pipeline.corpus.listing import list_files
from pipeline.corpus.options import CorpusOptions
from pipeline.corpus.ranges import Range
from pipeline.corpus.reading import read_documents
from pipeline.corpus.tally import Tally


def read_texts(inputs: Sequence[str]) -> list[str]:
    files = [Range(path, size, 0, size) for path, size in list_files(inputs).sizes.items()]
    return [document.text for document in read_documents(files, CorpusOptions(), Tally())]
