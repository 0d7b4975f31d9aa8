"""Plain text."""

from collections.abc import Iterator

from maskmill.corpus.document import LONGEST_DOCUMENT
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.text import TextReader
from maskmill.redaction.files.base import Record, Records, Rewriter, text_record
from maskmill.redaction.values import Value

_LONGEST_NOTE = 1 << 16  # Bytes.


def _record(pieces: list[tuple[str, bool]]) -> Record:
    starts = [index for index, (_, starts_document) in enumerate(pieces) if starts_document]
    return text_record([Value(text, "text") for text, _ in pieces], starts)


class TextRewriter(Rewriter):
    has_fields = False

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        reader = TextReader(file, options)
        self.documents = reader.documents
        self.note = reader.note
        # Its lines or paragraphs count as documents, but a short file is more likely one note or letter.
        self.may_be_one_note = options.documents == "auto" and len(file.head) <= _LONGEST_NOTE
        self.boundary = None if self.may_be_one_note else reader.boundary

    def _pieces(self, file: InputFile) -> Iterator[tuple[str, bool] | BadRow]:
        """Yield the documents, each with the blank lines after it, and a very long one in pieces.

        With each comes whether it starts a document.
        """
        lines: list[str] = []
        size = 0
        starts_document = False
        is_open = False  # Whether the next line with text goes on with a document.
        try:
            for item in file.whole_lines():
                if isinstance(item, BadRow):
                    yield item
                    continue
                line = item[2]
                is_blank = not line.strip()
                is_new = not (is_blank or is_open)
                if is_new or size > LONGEST_DOCUMENT:
                    yield "".join(lines), starts_document
                    lines = []
                    size = 0
                    starts_document = is_new
                lines.append(line)
                size += len(line)
                if self.documents == "file":
                    is_open = is_open or is_new
                else:
                    is_open = self.documents == "blank-line" and not is_blank
        except BadRow as damage:  # The lines before it are good.
            yield damage
        yield "".join(lines), starts_document

    def records(self, file: InputFile, name: str) -> Records:
        note = []
        for piece in self._pieces(file):
            if isinstance(piece, BadRow):
                yield piece
            elif self.may_be_one_note:
                note.append(piece)
            else:
                yield _record([piece])
        yield _record(note)
