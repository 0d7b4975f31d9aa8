"""The <doc> files of wikiextractor."""

import re

from maskmill.corpus.fields import named_field
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import LINE_BREAK, Reader, Rows
from maskmill.corpus.readers.running_text import LONGEST_LINE, OpenDocument

_UNCLOSED = "this <doc> is never closed, so the file was cut short. Extract it again"


class WikiextractorReader(Reader):
    opening = r"\s*<doc "
    boundary = LINE_BREAK + rb"(?=<doc )"

    def _id(self, path: str, offset: int, tag: str) -> str:
        if not self.options.id_field:
            return f"{path}@{offset}"
        attributes = dict(re.findall(r'(\w+)="([^"]*)', tag))
        return attributes[named_field(path, attributes, self.options.id_field, "--id-field")]

    def read(self, file: InputFile) -> Rows:
        current, opened = OpenDocument(file.path), 0
        for number, offset, line, bad in file.lines(LONGEST_LINE, marks="</?doc"):
            if line.startswith(("<doc ", "\ufeff<doc ")):
                if opened:
                    current.close()
                    yield BadRow(opened, _UNCLOSED)
                tag, _, line = line.partition('">')
                current.id, opened = self._id(file.path, offset, tag), number
            if bad:
                yield bad
            elif not opened:
                for at, text in enumerate(line.split("\n"), number):
                    if text.strip():
                        yield BadRow(at, "text outside a <doc>. Remove it, or use --format text", text)
            elif line.rstrip().endswith("</doc>"):
                yield from current.add(line.rpartition("</doc>")[0])
                yield current.close()
                opened = 0
            else:
                yield from current.add(line)
        if opened:
            yield BadRow(opened, _UNCLOSED)
