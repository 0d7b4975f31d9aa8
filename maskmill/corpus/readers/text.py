"""Plain text, which is whatever no other reader recognizes."""

import re
from collections.abc import Callable

from maskmill.corpus.input_file import HEAD, InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import LINE_BREAK, Reader, Rows
from maskmill.corpus.readers.running_text import gather

_BLANK_LINE_SEARCH = 4 << 20
_BEFORE_BLANK_LINE = r"\n(?=[^\S\n]*\n)"
_BOUNDARIES = {"line": LINE_BREAK, "blank-line": LINE_BREAK + rb"[ \t]{0,100}" + LINE_BREAK}
_ENDS: dict[str, Callable[[str], bool]] = {"line": bool, "blank-line": str.isspace, "file": lambda _: False}
_XML = re.compile(r"\s*(<\?xml |<!DOCTYPE |(<!--.*?-->\s*)*+<[\w:.-]+(\s[^<>]*)?>.*?(</[\w:.-]+|/)>)", re.S)


def _has_blank_line(text: str) -> bool:
    return bool(re.search(_BEFORE_BLANK_LINE, text.strip()))


def _is_hard_wrapped(head: str) -> bool:
    """Whether most lines stop at a common margin, in the middle of a sentence."""
    lines = [line for line in map(str.rstrip, head[: 1 << 16].split("\n")) if line]
    broken = sum(55 <= len(line) <= 85 and line[-1] not in ".!?" for line in lines)
    return len(lines) >= 20 and broken > len(lines) / 2


class TextReader(Reader):
    opening = ""
    has_fields = False

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        head, self.documents = file.head_text, options.documents
        if options.format == "auto" and _XML.match(head):
            cure = (
                "Run wikiextractor on the dump" if "<mediawiki" in head[:1000] else "Take the text out of it"
            )
            raise BadRow(1, f"this is XML. {cure}, or read markup and all with --format text")
        if self.documents == "auto":
            if len(file.head) == HEAD and not _has_blank_line(head):
                head = file.first_text(_BLANK_LINE_SEARCH)
            self.documents = "blank-line" if _has_blank_line(head) else "line"
        self.boundary, self.note = _BOUNDARIES.get(self.documents), f"--documents {self.documents}"
        if self.boundary:
            self.counts = {"files_cut_at_line_ends": 1, "hard_wrapped_files": int(_is_hard_wrapped(head))}

    def read(self, file: InputFile) -> Rows:
        return gather(file, _ENDS[self.documents], None if self.documents == "line" else _BEFORE_BLANK_LINE)
