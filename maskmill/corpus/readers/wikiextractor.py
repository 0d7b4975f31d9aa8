"""The <doc> files of wikiextractor."""

import re

from maskmill.corpus.fields import named_field
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import LINE_BREAK, Reader, Rows
from maskmill.corpus.readers.running_text import LONGEST_LINE, DocumentBuffer, VerbatimBuffer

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
        buffer = DocumentBuffer(file.path)
        if file.is_verbatim:  # A document starts at its title, not at the line break after its tag.
            buffer = VerbatimBuffer(file.path, keeps_indent=False)
        opening_line = 0  # The line of the open <doc>, or 0 outside one.
        for number, offset, line, bad in file.lines(LONGEST_LINE, markers="</?doc"):
            if line.startswith(("<doc ", "\ufeff<doc ")):
                if opening_line:
                    buffer.close()
                    yield BadRow(opening_line, _UNCLOSED)
                tag, _, line = line.partition('">' if '">' in line else ">")
                buffer.id = self._id(file.path, offset, tag)
                opening_line = number
            if bad:
                yield bad
                yield from buffer.skip(line)
            elif not opening_line:
                for stray_number, text in enumerate(line.split("\n"), number):
                    if text.strip():
                        reason = "text outside a <doc>. Remove it, or use --format text"
                        yield BadRow(stray_number, reason, text)
            elif line.rstrip().endswith("</doc>"):
                yield from buffer.add(line.rpartition("</doc>")[0])
                yield buffer.close()
                opening_line = 0
            else:
                yield from buffer.add(line)
        if opening_line:
            yield BadRow(opening_line, _UNCLOSED)
