"""WebAnno TSV 3, as INCEpTION saves it: a file for each document, and a row for each word."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.numbered_rows import numbered_lines
from maskmill.annotations.options import AnnotationOptions
from maskmill.base import storage
from maskmill.corpus.input_file import InputFile, open_input
from maskmill.corpus.problems import BadRow, located
from maskmill.text.splitting import join_words

_FORM = "WebAnno TSV"
_FIRST_FEATURE_COLUMN = 3
_ROW = re.compile(r"(?P<sentence>\d+)-\d+(?P<subword>\.\d+)?\t(?P<start>\d+)-(?P<end>\d+)\t")
_SPAN = re.compile(r"(?P<type>(?:\\.|[^|\[\\])+)(?:\[(?P<id>\d+)\])?")
_ESCAPE = re.compile(r"\\(.)")
_TYPE_FEATURE = re.compile(r"(?i)value|entity|label|tag|(entity_?)?type")
_GRAMMAR_LAYER = re.compile(r"\.(POS|Lemma|Stem|MorphologicalFeatures|Chunk)$")


class _Row(NamedTuple):
    line: int
    sentence: str
    is_subword: bool  # Such a row marks a part of the word before it.
    start: int
    end: int
    word: str
    spans: str


def recognizes(file: InputFile, options: AnnotationOptions) -> bool:
    return file.head_text.lstrip("\ufeff \n").startswith("#FORMAT=WebAnno TSV")


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: {"t": "\t", "n": "\n", "r": "\r"}.get(match[1], match[1]), text)


def _type_column(layers: Sequence[str], line: int) -> int:
    """Returns the column, from 0, of the feature most likely to be the entity type."""
    ranks = []
    for layer in layers:
        name, *features = layer.rstrip("|").split("|")
        for feature in features or [""]:
            is_entity_layer = name.endswith("NamedEntity")
            ranks.append(
                (not _GRAMMAR_LAYER.search(name), is_entity_layer, bool(_TYPE_FEATURE.fullmatch(feature)))
            )
    if not ranks:
        raise BadRow(line, "this WebAnno file has no span layer. Export it with the entities' layer")
    return _FIRST_FEATURE_COLUMN + ranks.index(max(ranks))


def _rows(file: InputFile, options: AnnotationOptions) -> Iterator[_Row]:
    layers = []
    column = options.tag_column and options.tag_column - 1
    for number, line in numbered_lines(file):
        if line.startswith("#T_SP="):
            layers.append(line.strip())
        if line.startswith("#") or not line.strip():
            continue
        column = column or _type_column(layers, number)
        cells = line.rstrip("\n").split("\t")
        if not (row := _ROW.match(line)) or len(cells) <= column:
            raise BadRow(
                number, "a WebAnno row needs a number, offsets, a word and its layers. Fix the row", line
            )
        offsets = int(row["start"]), int(row["end"])
        yield _Row(
            number, row["sentence"], bool(row["subword"]), *offsets, _unescaped(cells[2]), cells[column]
        )


def _sentence(rows: Sequence[_Row], place: str, document: str) -> MarkedText:
    """Returns a sentence with its marks. The rows of one span share an id."""
    words = [row.word for row in rows if not row.is_subword]
    text, starts, ends = join_words(words)
    marks: dict[str, Mark] = {}
    word = -1
    for row in rows:
        if not row.is_subword:
            word += 1
            word_row = row
        start = starts[word] + row.start - word_row.start
        end = ends[word] - (word_row.end - row.end)
        for position, span in enumerate(_SPAN.finditer("" if row.spans == "_" else row.spans)):
            id = span["id"] or f"{row.line}.{position}"
            type = "" if span["type"] == "*" else _unescaped(span["type"])
            marks[id] = Mark(type, min(start, marks[id].start) if id in marks else start, end)
    return MarkedText(place, text, list(marks.values()), words=words, document=document)


def _span_ids(rows: Sequence[_Row]) -> set[str]:
    return {span["id"] for row in rows for span in _SPAN.finditer(row.spans) if span["id"]}


def _sentences(file: InputFile, options: AnnotationOptions) -> list[MarkedText]:
    """Sentences that a span runs across are one."""
    sentences: list[list[_Row]] = []
    last_ids: set[str] = set()
    for _, group in groupby(_rows(file, options), lambda row: row.sentence):
        rows = list(group)
        ids = _span_ids(rows)
        if ids.isdisjoint(last_ids):
            sentences.append([])
        sentences[-1] += rows
        last_ids = ids
    name = os.path.basename(file.path)
    return [_sentence(rows, f"{name}, line {rows[0].line}", file.path) for rows in sentences]


def read(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    return from_offsets(file.path, _FORM, _sentences(file, options), options)


def read_folder(folder: str, options: AnnotationOptions) -> AnnotatedFile | None:
    """Returns the WebAnno files of a folder as one, or None if it has none."""
    sentences = []
    for path in sorted(storage.files_under(folder)):
        if path.endswith(".tsv") and not os.path.basename(path).startswith("."):
            with located(path), open_input(path, options.encoding) as file:
                if recognizes(file, options):
                    sentences += _sentences(file, options)
    return from_offsets(folder, _FORM, sentences, options) if sentences else None
