"""Prodigy: a `text`, its `spans`, and an `answer` that may reject them."""

from typing import Any

from msgspec import Struct, field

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
    answer: str | None = None
    input_hash: int | str | None = field(default=None, name="_input_hash")


def recognizes(row: Any) -> bool:
    return has_list_of(row, "spans", dict)


def _reason(answer: str | None) -> str | None:
    return {"accept": None, None: "unlabelled"}.get(answer, "rejected")


def _documents(rows: PlacedRows) -> list[MarkedText]:
    """Accepted rows for one input, as from a pass for each type, are merged."""
    parsed = [(place, as_row(value, _Row, line)) for line, place, value in rows]
    has_answers = any(row.answer for _, row in parsed)  # Other tools write the same rows, with no answers.
    documents = []
    marks_by_input: dict[tuple[Any, str], list[Mark]] = {}
    for place, row in parsed:
        marks = [
            Mark(span.label, span.start, span.end, span.text, _reason(span.answer))
            for span in row.spans or []
        ]
        dropped = _reason(row.answer) if has_answers else None
        if row.input_hash is not None and not dropped:
            merged = marks_by_input.setdefault((row.input_hash, row.text), marks)
            if merged is not marks:
                merged += marks
                continue
        documents.append(MarkedText(place, row.text, marks, dropped))
    return documents


def read(path: str, rows: PlacedRows, options: AnnotationOptions) -> AnnotatedFile:
    return from_offsets(path, "Prodigy", _documents(rows), options)
