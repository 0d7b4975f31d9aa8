"""A table with a sentence in each row: its words in one cell, and its tags in another."""

import ast
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import dropwhile

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_words import TaggedWords, from_words
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.spelling import OUTSIDE, is_typed
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow, good_rows
from maskmill.corpus.tables.sniffing import sniff_table
from maskmill.corpus.tables.table import Table


def _items(cell: str) -> list[str]:
    """Separated by spaces, or written as a Python list, as pandas saves one."""
    if cell.startswith(("['", '["')):
        with suppress(ValueError, SyntaxError):
            return list(map(str, ast.literal_eval(cell)))
    return [item for item in cell.split(" ") if item]


def _are_tags(items: list[str]) -> bool:
    return sum(item in OUTSIDE or is_typed(item) for item in items) > len(items) / 2


def _table(file: InputFile) -> Table:
    """Its header may have any names. It is told from the rows by its lack of tags."""
    return sniff_table(file, lambda cells: False, strip=True)


def _columns(table: Table, options: AnnotationOptions) -> tuple[int, int] | None:
    """The first two columns that have several items, equally many, in most rows, and tags in the second."""
    rows = [list(map(_items, cells)) for cells in table.sample if len(cells) > 1]
    votes = Counter(
        (word, tag)
        for row in rows
        for tag, tags in enumerate(row)
        if len(tags) > 1 and options.tag_column in (None, tag + 1) and _are_tags(tags)
        for word, words in enumerate(row)
        if len(words) == len(tags) and options.word_column in (None, word + 1) and words != tags
    )
    return next((columns for columns, count in votes.most_common(1) if count > len(rows) / 4), None)


def recognizes(file: InputFile, options: AnnotationOptions) -> bool:
    return bool(_columns(_table(file), options))


def _sentences(file: InputFile, word: int, tag: int) -> Iterator[TaggedWords | BadRow]:
    def is_heading(row: tuple[int, list[str]]) -> bool:
        return row[0] <= 5 and not (len(row[1]) > tag and _are_tags(_items(row[1][tag])))

    for number, cells in dropwhile(is_heading, good_rows(_table(file).rows(file, ragged=True))):
        if len(cells) > max(word, tag):
            words = _items(cells[word])
            yield TaggedWords(words, _items(cells[tag]), [number] * max(1, len(words)))
        elif cells:
            yield BadRow(number, f"{len(cells)} columns, too few for words and tags. Fix the row")


def read(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    word, tag = _columns(_table(file), options) or (0, 1)
    form = f"a sentence in each row, words in column {word + 1} and tags in column {tag + 1}"
    return from_words(file.path, form, _sentences(file, word, tag), options)
