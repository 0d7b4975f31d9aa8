"""PubTator: an article's title and abstract, and rows of id, start, end, mention, type and concept."""

from collections.abc import Iterator

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.options import AnnotationOptions
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow, good_rows
from maskmill.corpus.readers.pubtator import TITLE, Article, articles

_NO_CONCEPT = ("", "-", "-1")


def recognizes(file: InputFile, options: AnnotationOptions) -> bool:
    return bool(TITLE.match(file.head_text.lstrip()))


def _marks(article: Article) -> Iterator[Mark]:
    for line, cells in article.annotations:
        if not cells[1].isdecimal():  # A relation.
            continue
        if len(cells) < 5 or not cells[2].isdecimal():
            raise BadRow(
                line, "an annotation needs an id, a start, an end, a mention and a type. Fix the row"
            )
        concept = cells[5].strip() if len(cells) > 5 else ""
        yield Mark(
            cells[4].strip(),
            int(cells[1]),
            int(cells[2]),
            quote=cells[3],
            concept=None if concept in _NO_CONCEPT else concept,
        )


def read(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    documents = (
        MarkedText(f"article {each.id} (line {each.line})", each.text, list(_marks(each)), id=each.id)
        for each in good_rows(articles(file))
    )
    return from_offsets(file.path, "PubTator", documents, options)
