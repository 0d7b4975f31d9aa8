"""Plain text, which is whatever no other reader recognizes."""

import re
from collections.abc import Callable

from maskmill.corpus.input_file import HEAD, InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import LINE_BREAK, Reader, Rows, is_named_as_text
from maskmill.corpus.readers.html import FRAGMENT
from maskmill.corpus.readers.running_text import collect_documents

_BLANK_LINE_SEARCH = 4 << 20  # Bytes.
_BEFORE_BLANK_LINE = r"\n(?=[^\S\n]*\n)"
# Both tables are by the value of --documents.
_BOUNDARIES = {"line": LINE_BREAK, "blank-line": LINE_BREAK + rb"[ \t]{0,100}" + LINE_BREAK}
_ENDS_DOCUMENT: dict[str, Callable[[str], bool]] = {"line": bool, "blank-line": str.isspace}

_XML_DECLARATION = re.compile(r"\s*<(\?xml|!DOCTYPE) ")
_XML_ELEMENT = re.compile(r"\s*(<!--.*?-->\s*)*+<[\w:.-]+(\s[^<>]*)?>.*?(</[\w:.-]+|/)>", re.S)
_TIME = r"\d+:\d\d(:\d\d)?([,.]\d+)?"
# The first lines of WebVTT, of SubStation Alpha, and of SubRip or SubViewer.
_SUBTITLES = re.compile(rf"\s*(WEBVTT\s|\[Script Info\]|(\d+\s+)?{_TIME}( *--> *|,){_TIME}\s)")


def _has_blank_line(text: str) -> bool:
    return bool(re.search(_BEFORE_BLANK_LINE, text.strip()))


def _is_hard_wrapped(head: str) -> bool:
    """Return whether most lines stop at a common margin, in the middle of a sentence."""
    lines = [line for line in map(str.rstrip, head[: 1 << 16].split("\n")) if line]
    wrapped = sum(55 <= len(line) <= 85 and line[-1] not in ".!?" for line in lines)
    return len(lines) >= 20 and wrapped > len(lines) / 2


def _refuse_markup(path: str, head: str) -> None:
    """Refuse the formats whose markup would otherwise be taken for text."""
    may_be_markdown = is_named_as_text(path) or FRAGMENT.match(head)
    if _XML_DECLARATION.match(head) or (not may_be_markdown and _XML_ELEMENT.match(head)):
        cure = "Run wikiextractor on the dump" if "<mediawiki" in head[:1000] else "Take the text out of it"
        raise BadRow(1, f"this is XML. {cure}, or read markup and all with --format text")
    if _SUBTITLES.match(head):
        cure = "Save the spoken lines as plain text, or read timestamps and all with --format text"
        raise BadRow(1, f"this file holds subtitles. {cure}")


class TextReader(Reader):
    opening = ""
    has_fields = False

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        head = file.head_text
        if options.format == "auto":
            _refuse_markup(file.path, head)
        self.documents = options.documents
        if self.documents == "auto":
            if len(file.head) == HEAD and not _has_blank_line(head):
                head = file.first_text(_BLANK_LINE_SEARCH)
            self.documents = "blank-line" if _has_blank_line(head) else "line"
        self.boundary = _BOUNDARIES.get(self.documents)
        self.note = f"--documents {self.documents}"
        if self.boundary:
            self.counts = {"files_cut_at_line_ends": 1, "hard_wrapped_files": int(_is_hard_wrapped(head))}

    def read(self, file: InputFile) -> Rows:
        markers = None if self.documents == "line" else _BEFORE_BLANK_LINE
        return collect_documents(file, _ENDS_DOCUMENT.get(self.documents), markers)
