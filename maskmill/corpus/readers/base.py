"""What a reader is."""

import re
from collections.abc import Iterator, Mapping

from maskmill.corpus.document import Document
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow

Rows = Iterator[Document | BadRow]
LINE_BREAK = rb"(?:\r\n|\n|\r(?=[^\n]))"


class Reader:
    """An instance holds what the start of one file showed, and travels to the workers that read it."""

    opening = r"(?!)"  # How the format's text begins.
    boundary: bytes | None = None  # Ends where a document starts. It need not match at every such place.
    has_row_groups = False
    has_fields = True
    name = ""  # For the summary, where the class reads several formats.
    note = ""  # For the summary: what was chosen.
    counts: Mapping[str, int] = {}  # For the stats, once a file.

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        """Raises `BadRow` for a file that can't be read, and `InputError` for one that needs a flag."""
        self.options = options

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        return bool(re.match(cls.opening, file.head_text))

    def read(self, file: InputFile) -> Rows:
        raise NotImplementedError
