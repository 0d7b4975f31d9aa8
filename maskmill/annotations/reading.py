"""Finding a tagged file's format from its content, and reading it."""

from itertools import chain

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
    word_table,
)
from maskmill.annotations.numbered_rows import OPENS_AS_JSON, json_rows
from maskmill.annotations.options import AnnotationOptions
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.corpus.input_file import InputFile, open_input
from maskmill.corpus.problems import located
from maskmill.corpus.readers.parquet import PARQUET_MAGIC

# Each has `recognizes(file, options)` and `read(file, options)`. What none recognizes is CoNLL.
_TEXT_FORMATS = [pubtator, ontonotes, conllu, sentence_table, word_table]
# Each has `recognizes(row)` and `read(path, rows, options)`. The first row that one recognizes decides.
_JSON_FORMATS = [token_lists, label_studio, spacy, prodigy, doccano]


def _read_json(file: InputFile, options: AnnotationOptions) -> AnnotatedFile:
    rows, passed = json_rows(file), []
    for row in rows:
        passed.append(row)
        for format in _JSON_FORMATS:
            if format.recognizes(row[-1]):
                return format.read(file.path, chain(passed, rows), options)
    raise InputError(
        f"{file.path} is JSON, but no row has entities in a known form. Give each row the lists `tokens` and "
        "`ner_tags`, or a `text` and `spans`; or export it from Label Studio, doccano, Prodigy or spaCy."
    )


def read_annotations(path: str, options: AnnotationOptions) -> AnnotatedFile:
    if brat.recognizes(path):
        return brat.read(path, options)
    if not storage.exists(path):
        raise InputError(f"{path} is not a file that can be read. Check the path.")
    with located(path), open_input(path, options.encoding) as file:
        if PARQUET_MAGIC.match(file.head):
            return token_lists.read_parquet(file, options)
        if OPENS_AS_JSON.match(file.head_text):
            return _read_json(file, options)
        return next((f for f in _TEXT_FORMATS if f.recognizes(file, options)), conll).read(file, options)
