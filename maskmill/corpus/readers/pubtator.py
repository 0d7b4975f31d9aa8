"""PubTator: a title line, an abstract line, and a row for each annotation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from maskmill.corpus.document import Document
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import LINE_BREAK, Reader, Rows

TITLE = re.compile(r"([^\s|]+)\|t\|(.*)")


@dataclass
class Article:
    """An article, with the line and the byte offset at which it starts."""

    line: int
    offset: int
    id: str
    text: str  # The title, a line break and the abstract, which the annotations' offsets index.
    annotations: list[tuple[int, list[str]]] = field(default_factory=list)  # The line and cells of each row.


def articles(file: InputFile) -> Iterator[Article | BadRow]:
    """Yield each article, and a `BadRow` for each line that belongs to none."""
    article = None
    for item in file.whole_lines():
        if isinstance(item, BadRow):
            yield item
            continue
        number, offset, line = item
        line = line.rstrip("\r\n")
        if title := TITLE.match(line):
            if article:
                yield article
            article = Article(number, offset, title[1], title[2])
        elif article and line.startswith(f"{article.id}|a|"):
            article.text += "\n" + line.split("|", 2)[2]
        elif article and line.startswith(f"{article.id}\t"):
            article.annotations.append((number, line.split("\t")))
        elif line.strip():
            yield BadRow(number, "not an abstract or an annotation of the title above it. Fix the row", line)
    if article:
        yield article


class PubtatorReader(Reader):
    """Reads titles and abstracts. Any --id-field selects the article's id."""

    opening = r"\s*([^\s|]+)\|t\|.*(\n\1(\|a\||\t)|\n\s*\n|\s*$)"
    boundary = LINE_BREAK + rb"(?=\w{1,100}\|t\|)"

    def read(self, file: InputFile) -> Rows:
        for row in articles(file):
            if isinstance(row, BadRow):
                yield row
            else:
                id = row.id if self.options.id_field else f"{file.path}@{row.offset}"
                yield Document(id, row.text, file.path)
