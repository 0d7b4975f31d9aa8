"""A table with a word in each row, as spreadsheets and pandas save it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from statistics import mode

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_words import TaggedWords, from_words
from maskmill.annotations.columns import SAMPLE_ROWS, find_columns
from maskmill.annotations.options import AnnotationOptions
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow, good_rows
from maskmill.corpus.tables.header import stripped
from maskmill.corpus.tables.sniffing import sniff_table
from maskmill.corpus.tables.table import Table

_WORD = r"(word|token|form|text)s?"
_TAG = r"((ner?|bio|iob2?)[ _]?)?(tag|label)s?|ner?|entity"
_SENTENCE = r"sent(?!iment).*"
_DOCUMENT = r"(doc|article).*"
_ENDS_IN_TAG = re.compile(r'[,;] ?"?(O|[BIESLU]-[^\s,;]+)$')


def _column(header: list[str], name: str) -> int | None:
    found = [number for number, cell in enumerate(header) if re.fullmatch(name, cell, re.IGNORECASE)]
    return found[0] if len(found) == 1 else None


def _id_column(header: list[str], name: str) -> int | None:
    """Of `doc_id` and `doc_title`, the first."""
    numbered = _column(header, rf"{name}(id|#|idx|no|num|number)")
    return _column(header, name) if numbered is None else numbered


def _is_header(cells: list[str]) -> bool:
    names_tags = any(re.fullmatch(_TAG, cell, re.IGNORECASE) for cell in cells)
    return names_tags and _column(cells, _WORD) is not None


def _table(file: InputFile) -> Table:
    return sniff_table(file, _is_header, strip=True)


def recognizes(file: InputFile, options: AnnotationOptions) -> bool:
    lines = [line for line in map(str.strip, file.head_text.split("\n", 100)[:100]) if line]
    ending_in_tags = sum(bool(_ENDS_IN_TAG.search(line)) for line in lines)
    return ending_in_tags > len(lines) / 2 or bool(_table(file).header)


def _sentences(
    rows: Iterator[tuple[int, list[str]]], header: list[str], width: int, word: int, tag: int
) -> Iterator[TaggedWords | BadRow]:
    """A sentence ends where its id changes or, with no ids, at an empty row. Later rows may omit the id."""
    sentence_column = _id_column(header, _SENTENCE)
    id_columns = _id_column(header, _DOCUMENT), sentence_column
    if sentence_column is not None:
        rows = (row for row in rows if row[1])
    words: list[str] = []
    tags: list[str] = []
    lines: list[int] = []
    ids = ["", ""]
    for number, cells in chain(rows, [(0, [])]):
        cells = [] if "-DOCSTART-" in cells else cells
        if cells and len(cells) != width:
            yield BadRow(number, f"{len(cells)} columns where the other rows have {width}. Fix the row")
            continue
        new_ids = [
            (cells and i is not None and cells[i]) or old for i, old in zip(id_columns, ids, strict=True)
        ]
        if not cells or new_ids != ids:
            yield TaggedWords(words, tags, lines, ids[0])
            words = []
            tags = []
            lines = []
            ids = new_ids
        if cells:
            words.append(cells[word])
            tags.append(cells[tag])
            lines.append(number)


def read(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    table = _table(file)
    header = stripped(table.header)
    rows = good_rows(table.rows(file, ragged=True))
    first_rows = list(islice(rows, SAMPLE_ROWS))
    sample = [cells for _, cells in first_rows if cells]
    if not sample:
        return from_words(file.path, "table", [], options)
    width = mode(map(len, sample))
    if not options.word_column and (named := _column(header, _WORD)) is not None:
        options = replace(options, word_column=named + 1)
    word, tag = find_columns(file.path, [cells for cells in sample if len(cells) == width], options)
    form = f"a table, words in column {word + 1} and tags in column {tag + 1} of {width}"
    return from_words(
        file.path, form, _sentences(chain(first_rows, rows), header[:width], width, word, tag), options
    )
