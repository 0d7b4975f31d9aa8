"""WikiText, in which a line such as ` = Title = ` starts an article."""

import re

from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.readers.base import LINE_BREAK, Reader, Rows
from maskmill.corpus.readers.running_text import collect_documents

_TITLE = r"\ufeff? ?= [^=\n].* = ?\r?$"


class WikitextReader(Reader):
    opening = rf"(?m)\s*{_TITLE}"
    boundary = LINE_BREAK + rb"(?= = [A-Za-z0-9][ -~]{0,200} = [\r\n])"
    has_fields = False

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        return options.documents == "auto" and super().recognizes(file, options)

    def read(self, file: InputFile) -> Rows:
        return collect_documents(file, re.compile(_TITLE).match, markers=r"\n\ufeff? ?= ")
