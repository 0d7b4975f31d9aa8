"""A web page, as one document of its visible text."""

import re
from html.parser import HTMLParser

from maskmill.corpus.document import Document
from maskmill.corpus.input_file import LONGEST_ROW, InputFile, oversized
from maskmill.corpus.problems import good_rows
from maskmill.corpus.readers.base import Reader, Rows

_HIDDEN = re.compile("script|style|title|template|noscript|iframe")
_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|img|ins|kbd|label|mark|q|ruby|s|samp|small|span"
    "|strike|strong|sub|sup|time|tt|u|var|wbr"
)


class _VisibleText(HTMLParser):
    """Each block starts a line."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._hidden_by: str | None = None

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if _HIDDEN.fullmatch(tag):
            self._hidden_by = self._hidden_by or tag
        elif not _INLINE.fullmatch(tag):
            self.parts.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag == self._hidden_by:
            self._hidden_by = None
        elif not _INLINE.fullmatch(tag):
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._hidden_by:
            self.parts.append(data.replace("\n", " "))


class HtmlReader(Reader):
    opening = r"(?is)\s*(<\?xml.*?>\s*|<!--.*?-->\s*)*+<(!doctype html|html|head|body|meta|div|p|h[1-6])[\s>]"
    has_fields = False

    def read(self, file: InputFile) -> Rows:
        markup, parser = [], _VisibleText()
        for number, offset, line in good_rows(file.whole_lines()):
            if offset > LONGEST_ROW:
                raise oversized(number, line)
            markup.append(line)
        parser.feed("".join(markup))
        parser.close()
        lines = (" ".join(line.split()) for line in "".join(parser.parts).split("\n"))
        yield Document(f"{file.path}#1", "\n".join(filter(None, lines)), file.path)
