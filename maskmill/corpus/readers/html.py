"""A web page, as one document of its visible text."""

import re
from collections.abc import Iterator
from html import unescape
from html.parser import HTMLParser

import numpy as np

from maskmill.corpus.document import Document
from maskmill.corpus.input_file import LONGEST_ROW, InputFile, oversized
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import good_rows
from maskmill.corpus.readers.base import Reader, Rows, is_named_as_text

_HIDDEN = re.compile("script|style|title|template|noscript|iframe")
_INLINE = re.compile(
    "a|abbr|b|bdi|bdo|big|cite|code|data|del|dfn|em|font|i|img|ins|kbd|label|mark|q|ruby|s|samp|small|span"
    "|strike|strong|sub|sup|time|tt|u|var|wbr"
)
_VOID = re.compile("area|base|br|col|embed|hr|img|input|link|meta|source|track|wbr")  # They have no end tag.
_PROLOG = r"(?is)\s*(<\?xml.*?>\s*|<!--.*?-->\s*)*+"
_PAGE = re.compile(_PROLOG + r"<(!doctype html|html|head|body)[\s>]")
FRAGMENT = re.compile(_PROLOG + r"<(meta|div|p|h[1-6])[\s>]")  # Markdown may begin so too.
_HTML_SUFFIX = re.compile(r"(?i)\.x?html?(\.(gz|bz2|xz|zst))?$")
_REFERENCE_OR_TEXT = re.compile(r"&#?[A-Za-z0-9]+;?|[^&<]+|[&<]")


def _character_spans(markup: str, position: int) -> Iterator[tuple[int, int]]:
    """Yield the span of each character of the text from `position` on. `&amp;` is one character."""
    for match in _REFERENCE_OR_TEXT.finditer(markup, position):
        decoded = unescape(match[0])
        if decoded == match[0]:
            yield from ((start, start + 1) for start in range(*match.span()))
        else:
            yield from [match.span()] * len(decoded)


class _Page(HTMLParser):
    """Extracts the visible text of a page, with each block on a line of its own."""

    def __init__(self, markup: str) -> None:
        super().__init__()
        self._markup = markup
        self._fragments: list[str] = []
        self._text_nodes: list[tuple[int, int, str]] = []  # The line, the column and the text of each.
        self._hidden_by: str | None = None
        self._depth = 0
        self.has_bare_text = False  # Whether some text lies outside every element.
        self.feed(markup)
        self.close()
        lines = (" ".join(line.split()) for line in "".join(self._fragments).split("\n"))
        self.text = "\n".join(filter(None, lines))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._depth += not _VOID.fullmatch(tag)
        if _HIDDEN.fullmatch(tag):
            self._hidden_by = self._hidden_by or tag
        elif not _INLINE.fullmatch(tag):
            self._fragments.append("\n")

    def handle_endtag(self, tag: str) -> None:
        self._depth -= not _VOID.fullmatch(tag)
        if tag == self._hidden_by:
            self._hidden_by = None
        elif not _INLINE.fullmatch(tag):
            self._fragments.append("\n")

    def handle_data(self, data: str) -> None:
        self.has_bare_text |= self._depth <= 0 and not data.isspace()
        if not self._hidden_by:
            self._fragments.append(data.replace("\n", " "))
            self._text_nodes.append((*self.getpos(), data))

    def _non_whitespace_spans(self) -> Iterator[tuple[int, int]]:
        line_starts = [0, *(match.end() for match in re.finditer("\n", self._markup))]
        for line, column, text in self._text_nodes:
            spans = _character_spans(self._markup, line_starts[line - 1] + column)
            for character in text:
                span = next(spans, (len(self._markup), len(self._markup)))
                if not character.isspace():
                    yield span

    def markup_spans(self) -> np.ndarray:
        """Return (len(text), 2): the span in the markup of each character of `text` but whitespace."""
        spans = np.zeros((len(self.text), 2), np.int32)
        is_visible = np.array([not character.isspace() for character in self.text], bool)
        spans[is_visible] = np.fromiter(self._non_whitespace_spans(), np.dtype((np.int32, 2)))
        return spans


def visible_text(markup: str) -> str:
    """Return the text that a browser shows, with each block on a line of its own."""
    return _Page(markup).text


class HtmlReader(Reader):
    has_fields = False

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        """Accept a page by its name or its first tag, and a fragment if all its text is inside elements."""
        head = file.head_text
        if _HTML_SUFFIX.search(file.path) or _PAGE.match(head):
            return True
        return bool(FRAGMENT.match(head)) and not (is_named_as_text(file.path) or _Page(head).has_bare_text)

    def read(self, file: InputFile) -> Rows:
        lines = []
        for number, offset, line in good_rows(file.whole_lines()):
            if offset > LONGEST_ROW:
                raise oversized(number, line)
            lines.append(line)
        page = _Page("".join(lines))
        markup_spans = page.markup_spans() if file.is_verbatim else None
        yield Document(f"{file.path}#1", page.text, file.path, markup_spans=markup_spans)
