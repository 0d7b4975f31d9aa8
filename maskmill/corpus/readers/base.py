"""The base class of corpus readers."""

import re
from collections.abc import Iterator, Mapping

from maskmill.corpus.document import Document
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow

Rows = Iterator[Document | BadRow]
LINE_BREAK = rb"(?:\r\n|\n|\r(?=[^\n]))"
_TEXT_SUFFIX = re.compile(r"(?i)\.(te?xt|md|mdx|markdown|rmd|qmd|rst|adoc|org|tex|log)(\.(gz|bz2|xz|zst))?$")


def is_named_as_text(path: str) -> bool:
    """Return whether a file's name says plain text. Only content that proves a format overrules it."""
    return bool(_TEXT_SUFFIX.search(path))


class Reader:
    """Reads one file. An instance holds what was detected in the file's head, and is sent to the workers."""

    opening = r"(?!)"  # A regular expression for how a file in this format begins.
    # A regular expression at whose matches' ends the file can be split among workers. Each such end must
    # start a document, but not every document needs one.
    boundary: bytes | None = None
    has_row_groups = False  # Whether it is split by row group instead.
    has_fields = True  # Whether --id-field applies.
    name = ""  # For the summary, where the class reads several formats.
    note = ""  # For the summary: what was chosen.
    counts: Mapping[str, int] = {}  # Added to the stats, once for each file.

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        """Inspect a file. Raises `BadRow` if it can't be read, and `InputError` if it needs a flag."""
        self.options = options

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        """Return whether the file is in this format."""
        return bool(re.match(cls.opening, file.head_text))

    def read(self, file: InputFile) -> Rows:
        """Yield the documents from `file.start` to `file.end`, and a `BadRow` for each bad row."""
        raise NotImplementedError
