"""Finding an annotation file's format from its content, and reading it."""

from itertools import chain
from types import ModuleType

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.formats import (
    brat,
    conll,
    conllu,
    doccano,
    label_studio,
    ontonotes,
    prodigy,
    pubtator,
    sentence_table,
    spacy,
    token_lists,
    webanno,
    word_offsets,
    word_table,
)
from maskmill.annotations.numbered_rows import OPENS_AS_JSON, PlacedRows, json_rows
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.other_formats import refuse_other_formats
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.corpus.input_file import InputFile, open_input
from maskmill.corpus.problems import BadRow, located
from maskmill.corpus.readers.parquet import PARQUET_MAGIC

# Each has `recognizes(file, options)` and `read(file, options)`. What none recognizes is CoNLL.
_TEXT_FORMATS = [webanno, pubtator, ontonotes, conllu, sentence_table, word_table]
# Each has `recognizes(row)` and `read(path, rows, options)`. The first row that one recognizes decides.
_JSON_FORMATS = [token_lists, word_offsets, label_studio, spacy, prodigy, doccano]


def _all_in(format: ModuleType, rows: PlacedRows) -> PlacedRows:
    """Yields the rows, and refuses one in another format, whose spans would be overlooked."""
    for line, place, value in rows:
        if not format.recognizes(value) and any(other.recognizes(value) for other in _JSON_FORMATS):
            raise BadRow(
                line,
                "this row is in another format than the rows before it. Give a file for each format",
            )
        yield line, place, value


def _read_json(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    rows = json_rows(file)
    rows_seen = []
    for line, place, value in rows:
        rows_seen.append((line, place, value))
        for format in _JSON_FORMATS:
            if format.recognizes(value):
                return format.read(file.path, _all_in(format, chain(rows_seen, rows)), options)
    if any(isinstance(row, dict) and "text" in row and [] in row.values() for *_, row in rows_seen):
        return doccano.read(file.path, iter(rows_seen), options)
    raise InputError(
        f"{file.path} is JSON, but no row has entities in a known form. Give each row the lists `tokens` and "
        "`ner_tags`, or a `text` and `spans`; or export it from Label Studio, doccano, Prodigy or spaCy."
    )


def _folder_rows(paths: list[str], options: AnnotationOptions) -> PlacedRows:
    for path in paths:
        with located(path), open_input(path, options.encoding) as file:
            yield from json_rows(file)


def _read(path: str, options: AnnotationOptions) -> AnnotatedFile:
    if brat.recognizes(path):
        if parts := [storage.join(path, name) for name in storage.names_in(path) if name.endswith(".jsonl")]:
            return doccano.read(path, _folder_rows(parts, options), options)
        return webanno.read_folder(path, options) or brat.read(path, options)
    if not storage.exists(path):
        raise InputError(f"{path} is not a file that can be read. Check the path.")
    with located(path), open_input(path, options.encoding) as file:
        if PARQUET_MAGIC.match(file.head):
            return token_lists.read_parquet(file, options)
        refuse_other_formats(file)
        if OPENS_AS_JSON.match(file.head_text):
            return _read_json(file, options)
        format = next((each for each in _TEXT_FORMATS if each.recognizes(file, options)), conll)
        return format.read(file, options)


def read_annotations(path: str, options: AnnotationOptions) -> AnnotatedFile:
    """Reads a file in any known format, or a folder of BRAT, WebAnno or JSON Lines."""
    return _read(path, options).renamed(options.renaming)
