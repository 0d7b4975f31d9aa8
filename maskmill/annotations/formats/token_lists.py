"""Rows with a list of words and a list of tags, in JSON or Parquet, as Hugging Face datasets have them."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_words import TaggedWords, from_words
from maskmill.annotations.numbered_rows import PlacedRows, has_list_of
from maskmill.annotations.options import AnnotationOptions
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.parquet import open_parquet

_WORD_KEYS = ("tokens", "words")
_TAG_KEYS = ("ner_tags", "ner", "tags", "labels")
_DOCUMENT_KEY = re.compile(r"doc(ument)?([-_]?id)?", re.IGNORECASE)


def _first(row: Any, keys: tuple[str, ...]) -> Any:
    return next((row[key] for key in keys if key in row), None) if isinstance(row, dict) else None


def _tags(row: Any) -> Any:
    """`ner` may hold spans, beside tags under another key."""
    return _first(row, tuple(key for key in _TAG_KEYS if has_list_of(row, key, str | int)) or _TAG_KEYS)


def recognizes(row: Any, options: AnnotationOptions) -> bool:
    if isinstance(row, dict) and options.spans_field in row:
        return False
    has_tags = any(has_list_of(row, key, str | int) for key in _TAG_KEYS)
    return has_tags and isinstance(_first(row, _WORD_KEYS), list)


def _sentences(rows: Iterable[tuple[int, Any]]) -> Iterator[TaggedWords | BadRow]:
    for line, row in rows:
        words = _first(row, _WORD_KEYS)
        tags = _tags(row)
        if not isinstance(words, list) or not isinstance(tags, list):
            yield BadRow(line, "the row needs the lists `tokens` and `ner_tags` or `tags`. Fix it")
        elif {*map(type, words)} - {str} or {*map(type, tags)} - {str, int}:
            yield BadRow(line, "tokens and tags must be strings. Fix the row")
        else:
            document = next((value for key, value in row.items() if _DOCUMENT_KEY.fullmatch(key)), None)
            yield TaggedWords(words, list(map(str, tags)), [line] * max(1, len(words)), document)


def read(path: str, form: str, rows: PlacedRows, options: AnnotationOptions) -> AnnotatedFile:
    sentences = _sentences((line, row) for line, _, row in rows)
    return from_words(path, form, sentences, options)


def _class_names(metadata: dict[bytes, bytes] | None) -> list[str]:
    """What `datasets` has noted that the numbered tags stand for."""
    features = json.loads((metadata or {}).get(b"huggingface", b"{}")).get("info", {}).get("features")
    column = _first(features, _TAG_KEYS) or {}
    return (column[0] if isinstance(column, list) else column.get("feature", {})).get("names", [])


def with_class_names(file: InputFile, options: AnnotationOptions) -> AnnotationOptions:
    """Returns the options with the --tag-names that a Parquet file has noted, unless the user gave some."""
    with open_parquet(file) as parquet:
        names = options.tag_names or ",".join(_class_names(parquet.schema_arrow.metadata))
    return replace(options, tag_names=names)
