"""spaCy's pairs, `[text, {"entities": [[start, end, type]]}]`: bare, or in a list of `annotations`."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.numbered_rows import PlacedRows, as_row
from maskmill.annotations.options import AnnotationOptions


class _Span(Struct, array_like=True):
    start: int
    end: int
    label: str


class _Entities(Struct):
    entities: list[_Span]


class _Pair(Struct, array_like=True):
    text: str
    marked: _Entities


class _Project(Struct):
    annotations: list[_Pair | None]  # A text that was skipped is null.


def recognizes(row: Any) -> bool:
    if isinstance(row, dict):
        return "annotations" in row and not {"text", "data"} & set(row)
    return isinstance(row, list) and list(map(type, row)) == [str, dict]


def _marked(place: str, pair: _Pair) -> MarkedText:
    return MarkedText(place, pair.text, [Mark(s.label, s.start, s.end) for s in pair.marked.entities])


def _documents(rows: PlacedRows) -> Iterator[MarkedText]:
    for line, place, value in rows:
        if isinstance(value, dict):
            pairs = enumerate(as_row(value, _Project, line).annotations, 1)
            yield from (_marked(f"document {number}", pair) for number, pair in pairs if pair)
        elif value is not None:
            yield _marked(place, as_row(value, _Pair, line))


def read(path: str, rows: PlacedRows, options: AnnotationOptions) -> AnnotatedFile:
    return from_offsets(path, "spaCy", _documents(rows), options)
