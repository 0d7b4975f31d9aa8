"""Label Studio's two exports: JSON, with a row for each task, and JSON-MIN, with one for each annotation."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.numbered_rows import PlacedRows, as_row, has_list_of
from maskmill.annotations.options import AnnotationOptions

_SECOND = "second opinion"


class _Region(Struct):
    start: int
    end: int
    labels: list[str] = []
    text: str | None = None


class _Result(Struct):
    type: str = "labels"
    value: dict[str, Any] = {}


class _Annotation(Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _Task(Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


def _is_task(row: Any) -> bool:
    return isinstance(row, dict) and isinstance(row.get("data"), dict)


def _region_lists(row: Any) -> list[Any]:
    """JSON-MIN names them after the project's controls."""
    keys = row if isinstance(row, dict) else []
    return [
        row[key] for key in keys if has_list_of(row, key, dict) and {"start", "labels"} <= set(row[key][0])
    ]


def recognizes(row: Any) -> bool:
    return (_is_task(row) and "annotations" in row) or bool(_region_lists(row))


def _marks(regions: Any, line: int, dropped: str | None = None) -> list[Mark]:
    return [
        Mark(label, region.start, region.end, region.text, dropped if label else "untyped")
        for region in as_row(regions, list[_Region], line)
        for label in region.labels or [""]
    ]


def _text(fields: dict[str, Any], marks: list[Mark]) -> str:
    """A project names its own fields. The labelled one holds the quotes, or else is `text` or the longest."""

    def likelihood(name: str) -> tuple[int, bool, int]:
        quotes = sum(bool(mark.quote and mark.quote in fields[name]) for mark in marks)
        return quotes, name == "text", len(fields[name])

    names = [name for name, value in fields.items() if isinstance(value, str) and not name.endswith("ed_at")]
    return fields[max(names, key=likelihood)] if names else ""


def _of_task(task: _Task, line: int, place: str) -> MarkedText:
    """One annotation of a task is used: its ground truth, or else the first."""
    ranked = sorted(task.annotations, key=lambda one: (one.was_cancelled, not one.ground_truth))
    marks = []
    for rank, annotation in enumerate(ranked):
        regions = [result.value for result in annotation.result if result.type.lower() == "labels"]
        marks += _marks(regions, line, "rejected" if annotation.was_cancelled else _SECOND if rank else None)
    dropped = "unlabelled" if not ranked else "rejected" if ranked[0].was_cancelled else None
    return MarkedText(place, _text(task.data, marks), marks, dropped)


def _documents(rows: PlacedRows) -> Iterator[MarkedText]:
    seen = set()
    for line, place, value in rows:
        if _is_task(value):
            yield _of_task(as_row(value, _Task, line), line, place)
            continue
        marks = [mark for regions in _region_lists(value) for mark in _marks(regions, line)]
        text = _text(as_row(value, dict, line), marks)
        task = str(value.get("id", place)), text
        yield MarkedText(place, text, marks, _SECOND if task in seen else None)
        seen.add(task)


def read(path: str, rows: PlacedRows, options: AnnotationOptions) -> AnnotatedFile:
    return from_offsets(path, "Label Studio", _documents(rows))
