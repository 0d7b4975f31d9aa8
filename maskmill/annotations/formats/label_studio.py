"""Label Studio's two exports: JSON, with a row for each task, and JSON-MIN, with one for each annotation."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.numbered_rows import PlacedRows, as_row, has_list_of
from maskmill.annotations.options import AnnotationOptions
from maskmill.base.errors import InputError
from maskmill.corpus.problems import BadRow

_SECOND = "second opinion"
_LINK = re.compile(r"(\w+:/)?/\S+")
_OWN_KEYS = ("annotator", "created_at", "updated_at")  # Of a JSON-MIN row, beside the task's fields.


class _Region(Struct):
    start: int
    end: int
    labels: list[str] = []
    taxonomy: list[list[str]] = []  # Paths from the root.
    text: Any = None


class _Result(Struct):
    to_name: str = ""
    value: dict[str, Any] = {}


class _Annotation(Struct):
    result: list[_Result] = []
    was_cancelled: bool = False
    ground_truth: bool = False


class _StoredTask(Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] = []


class _Task(NamedTuple):
    place: str
    fields: dict[str, Any]
    marks: dict[str, list[Mark]]  # By the name, in the project's configuration, of the text that they mark.
    dropped: str | None


def _is_task(row: Any) -> bool:
    return isinstance(row, dict) and isinstance(row.get("data"), dict)


def _region_lists(row: Any) -> list[Any]:
    """Returns a JSON-MIN row's lists of spans, which are named after the project's controls."""
    lists = [row[key] for key in row if has_list_of(row, key, dict)] if isinstance(row, dict) else []
    label_keys = {"labels", "taxonomy", "hypertextlabels", "paragraphlabels"}
    return [regions for regions in lists if "start" in regions[0] and label_keys & set(regions[0])]


def recognizes(row: Any) -> bool:
    return (_is_task(row) and bool({"annotations", "predictions"} & set(row))) or bool(_region_lists(row))


def _marks(values: Sequence[Any], line: int, dropped: str | None = None) -> list[Mark]:
    """Returns the spans among the values of an annotation's results."""
    values = [value for value in values if "start" in as_row(value, dict, line)]
    if any("startOffset" in value for value in values):
        raise BadRow(
            line,
            "Label Studio's HyperText and Paragraphs spans don't count through a plain text. Label it in a "
            "project with a <Text> tag",
        )
    regions = as_row(values, list[_Region], line)
    labelled = {(region.start, region.end) for region in regions if region.labels}
    marks = []
    for region in regions:
        if not region.labels and (region.start, region.end) in labelled:  # An attribute of a labelled span.
            continue
        types = region.labels or [path[-1] for path in region.taxonomy if path] or [""]
        quote = region.text if isinstance(region.text, str) else None
        marks += [Mark(type, region.start, region.end, quote, dropped) for type in types]
    return marks


def _full_task(stored: _StoredTask, line: int, place: str) -> _Task:
    """One annotation of a task is used: its ground truth, or else the first."""
    ranked = sorted(stored.annotations, key=lambda each: (each.was_cancelled, not each.ground_truth))
    marks: dict[str, list[Mark]] = {}
    for rank, annotation in enumerate(ranked):
        reason = "rejected" if annotation.was_cancelled else _SECOND if rank else None
        for name in dict.fromkeys(result.to_name for result in annotation.result):
            values = [result.value for result in annotation.result if result.to_name == name]
            if found := _marks(values, line, reason):
                marks.setdefault(name, []).extend(found)
    dropped = "unlabelled" if not ranked else "rejected" if ranked[0].was_cancelled else None
    return _Task(place, stored.data, marks, dropped)


def _tasks(rows: PlacedRows) -> Iterator[_Task]:
    seen = set()
    for line, place, value in rows:
        if _is_task(value):
            yield _full_task(as_row(value, _StoredTask, line), line, place)
            continue
        row = as_row(value, dict, line)
        fields = {name: text for name, text in row.items() if isinstance(text, str) and name not in _OWN_KEYS}
        marks = _marks([region for regions in _region_lists(row) for region in regions], line)
        identity = ascii([row.get("id", place), fields])
        dropped = _SECOND if identity in seen else None
        if "annotation_id" in row and not row["annotation_id"] and not marks:
            dropped = "unlabelled"
        seen.add(identity)
        yield _Task(place, fields, {"": marks} if marks else {}, dropped)


def _text_of(task: _Task, field: str) -> str:
    text = task.fields.get(field)
    return text if isinstance(text, str) else ""


def _find_field(path: str, tasks: Sequence[_Task], name: str) -> str:
    """Returns the field of the tasks' data that the configuration shows under this name."""

    def evidence(field: str) -> tuple[int, int, bool, bool, int]:
        pairs = [
            (_text_of(task, field), mark) for task in tasks for mark in task.marks.get(name, ()) if mark.quote
        ]
        at_their_offsets = sum(text[mark.start : mark.end] == mark.quote for text, mark in pairs)
        anywhere = sum(str(mark.quote) in text for text, mark in pairs)
        length = sum(len(_text_of(task, field)) for task in tasks)
        return at_their_offsets, anywhere, field == name, field == "text", length

    field = max(sorted({field for task in tasks for field in task.fields}), key=evidence, default="")
    if all(_LINK.fullmatch(_text_of(task, field)) for task in tasks):
        raise InputError(
            f"{path} is from a Label Studio project whose tasks link to their texts, "
            f"as {_text_of(tasks[0], field)}, "
            f"and don't hold them. Put each file's content in place of its link, under {field!r}."
        )
    return field


def read(path: str, rows: PlacedRows, options: AnnotationOptions) -> AnnotatedFile:
    tasks = list(_tasks(rows))
    names = list(dict.fromkeys(name for task in tasks for name in task.marks)) or [""]
    field_of = {name: _find_field(path, tasks, name) for name in names}
    texts = []
    for task in tasks:
        for field in dict.fromkeys(field_of.values()):
            marks = [mark for name in names if field_of[name] == field for mark in task.marks.get(name, ())]
            texts.append(
                MarkedText(task.place, _text_of(task, field), marks, task.dropped, task.fields.get("id"))
            )
    return from_offsets(path, "Label Studio", texts, options)
