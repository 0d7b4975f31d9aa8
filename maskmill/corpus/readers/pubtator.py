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
    line: int
    offset: int
    id: str
    text: str  # The title, a line break and the abstract, which is what annotations count in.
    annotations: list[tuple[int, list[str]]] = field(default_factory=list)  # The line and cells of each row.


def articles(file: InputFile) -> Iterator[Article | BadRow]:
    article = None
    for item in file.whole_lines():
        if isinstance(item, BadRow):
            yield item
            continue
        number, offset, line = item[0], item[1], item[2].removesuffix("\n")
        if title := TITLE.match(line):
            if article:
                yield article
            article = Article(number, offset, title[1], title[2])
        elif article and line.startswith(f"{article.id}|a|"):
            article.text += "\n" + line.split("|", 2)[2]
        elif article and line.startswith(f"{article.id}\t"):
            article.annotations.append((number, line.split("\t")))
        elif line.strip():
            yield BadRow(number, "not an abstract or an annotation of the title above it. Mend the row", line)
    if article:
        yield article


class PubtatorReader(Reader):
    """Whatever --id-field is, it stands for the article's id."""

    opening = r"\s*([^\s|]+)\|t\|.*(\n\1(\|a\||\t)|\n\s*\n|\s*$)"
    boundary = LINE_BREAK + rb"(?=\w{1,100}\|t\|)"

    def read(self, file: InputFile) -> Rows:
        for row in articles(file):
            if isinstance(row, BadRow):
                yield row
            else:
                yield Document(
                    row.id if self.options.id_field else f"{file.path}@{row.offset}", row.text, file.path
                )
