"""Prodigy: a `text`, its `spans`, and an `answer` that may reject them."""

from typing import Any

from msgspec import Struct

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.numbered_rows import PlacedRows, as_row, has_list_of
from maskmill.annotations.options import AnnotationOptions


class _Span(Struct):
    start: int
    end: int
    label: str
    text: str | None = None
    answer: str = "accept"


class _Row(Struct):
    text: str
    spans: list[_Span] | None = None
    answer: str = "accept"


def recognizes(row: Any) -> bool:
    return has_list_of(row, "spans", dict)


def _reason(answer: str) -> str | None:
    return None if answer == "accept" else "rejected"


def _marked(line: int, place: str, value: Any) -> MarkedText:
    row = as_row(value, _Row, line)
    marks = [Mark(s.label, s.start, s.end, s.text, _reason(s.answer)) for s in row.spans or []]
    return MarkedText(place, row.text, marks, _reason(row.answer))


def read(path: str, rows: PlacedRows, options: AnnotationOptions) -> AnnotatedFile:
    return from_offsets(path, "Prodigy", (_marked(*row) for row in rows))
