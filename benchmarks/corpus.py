"""Reading a whole corpus into memory."""

from collections.abc import Sequence

from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.ranges import Range
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally


def read_texts(inputs: Sequence[str]) -> list[str]:
    files = [Range(path, size, 0, size) for path, size in list_files(inputs).sizes.items()]
    return [document.text for document in read_documents(files, CorpusOptions(), Tally())]
