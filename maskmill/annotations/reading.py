"""Finding an annotation file's format from its content, and reading it."""

import os
from functools import partial
from itertools import chain

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.formats import (
    brat,
    conll,
    conllu,
    label_studio,
    ontonotes,
    pubtator,
    sentence_table,
    span_lists,
    span_table,
    token_lists,
    webanno,
    word_table,
)
from maskmill.annotations.marks import MarkedFile
from maskmill.annotations.numbered_rows import OPENS_AS_JSON, PlacedRows, json_rows, parquet_rows
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.other_formats import refuse_other_formats
from maskmill.annotations.several_files import ZIP_MAGIC, read_parts, read_zip
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.corpus.input_file import InputFile, open_input
from maskmill.corpus.problems import located
from maskmill.corpus.readers.parquet import PARQUET_MAGIC

# Each has `recognizes(file, options)` and `read(file, options)`. What none recognizes is CoNLL.
_TEXT_FORMATS = [webanno, pubtator, ontonotes, conllu, span_table, sentence_table, word_table]


def _read_rows(path: str, form: str, rows: PlacedRows, options: AnnotationOptions) -> AnnotatedFile:
    """Reads the rows of JSON or Parquet. Those that no tool's own reader knows are read by their shape."""
    seen = []
    for line, place, value in rows:
        seen.append((line, place, value))
        if token_lists.recognizes(value, options):
            return token_lists.read(path, form, chain(seen, rows), options)
        if label_studio.recognizes(value):
            return from_offsets(path, *label_studio.read(path, chain(seen, rows)), options)
    return from_offsets(path, *span_lists.read(path, iter(seen), options), options)


def _read_part(file: InputFile, options: AnnotationOptions) -> MarkedFile:
    return span_lists.read(file.path, json_rows(file), options)


def _read_file(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    if PARQUET_MAGIC.match(file.head):
        return _read_rows(
            file.path, "Parquet", parquet_rows(file), token_lists.with_class_names(file, options)
        )
    if file.head.startswith(ZIP_MAGIC):
        marked = read_zip(file, options.encoding, partial(_read_part, options=options))
        return from_offsets(file.path, *marked, options)
    refuse_other_formats(file)
    if OPENS_AS_JSON.match(file.head_text):
        return _read_rows(file.path, "JSON with lists of words and tags", json_rows(file), options)
    format = next((each for each in _TEXT_FORMATS if each.recognizes(file, options)), conll)
    return format.read(file, options)


def _read_folder(path: str, options: AnnotationOptions) -> AnnotatedFile:
    if data := brat.read_folder(path, options) or webanno.read_folder(path, options):
        return data
    if marked := read_parts(path, partial(_read_part, options=options)):
        return from_offsets(path, *marked, options)
    raise InputError(
        f"{path} is a folder with no .ann files of BRAT, no WebAnno TSV, and no model-labelled JSON Lines. "
        "Name a file in it."
    )


def _read(path: str, options: AnnotationOptions) -> AnnotatedFile:
    if storage.names_in(path) or os.path.isdir(path):
        return _read_folder(path, options)
    if path.endswith(".ann"):
        return brat.read(path, [path], options)
    if not storage.exists(path):
        raise InputError(f"{path} is not a file that can be read. Check the path.")
    with located(path), open_input(path, options.encoding) as file:
        return _read_file(file, options)


def read_annotations(path: str, options: AnnotationOptions) -> AnnotatedFile:
    """Reads a file in any known format, or a folder of BRAT, WebAnno or model-labelled JSON Lines."""
    return _read(path, options).renamed(options.renaming)
