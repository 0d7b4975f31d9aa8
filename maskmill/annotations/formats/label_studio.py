"""Label Studio's two exports: JSON, with a row for each task, and JSON-MIN, with one for each annotation."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import UNSET, Struct, UnsetType

from maskmill.annotations.formats.span_lists import MIXED_FORMATS
from maskmill.annotations.marks import Mark, MarkedFile, MarkedText
from maskmill.annotations.numbered_rows import PlacedRows, as_row, has_list_of
from maskmill.annotations.provenance import UNNAMED_MODEL, has_changed, with_provenance
from maskmill.annotations.shapes.rows import flatten
from maskmill.annotations.shapes.spans import is_plainly_a_span
from maskmill.base.errors import InputError
from maskmill.corpus.problems import BadRow

_LINK = re.compile(r"(\w+:/)?/\S+")
_ANNOTATION_KEYS = ("annotator", "annotation_id", "created_at", "updated_at", "lead_time")  # In JSON-MIN.

Marks = dict[str, list[Mark]]
"""By the name, in the project's configuration, of the text that they mark."""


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
    """An annotation or a prediction, as JSON has it. JSON-MIN has some of these fields."""

    result: list[_Result] | None = None
    id: Any = None
    created_at: str | None = None
    lead_time: float | UnsetType | None = UNSET  # The seconds that a person spent on it.
    parent_prediction: Any = None
    model_version: Any = None
    was_cancelled: bool = False
    ground_truth: bool = False


class _StoredTask(Struct):
    data: dict[str, Any]
    annotations: list[_Annotation] | None = None
    predictions: list[_Annotation | int] | None = None  # An export may have only their ids.


class _Opinion(NamedTuple):
    marks: Marks
    stored: _Annotation
    is_models: bool

    def rank(self) -> tuple[Any, ...]:
        """The lowest is used: the ground truth, or else the earliest that has spans, a person's first."""
        stored = self.stored
        age = stored.created_at or "", stored.id if isinstance(stored.id, int) else 0
        return stored.was_cancelled, not stored.ground_truth, self.is_models, not self.marks, age


class _Task(NamedTuple):
    place: str
    fields: dict[str, Any]
    annotations: list[_Opinion]
    predictions: list[_Opinion]


def _is_task(row: Any) -> bool:
    return isinstance(row, dict) and isinstance(row.get("data"), dict)


def _region_lists(row: Any) -> list[Any]:
    """Returns a JSON-MIN row's lists of spans, which are named after the project's controls."""
    lists = [row[key] for key in row if has_list_of(row, key, dict)] if isinstance(row, dict) else []
    label_keys = {"labels", "taxonomy", "hypertextlabels", "paragraphlabels"}
    return [regions for regions in lists if "start" in regions[0] and label_keys & set(regions[0])]


def _has_bare_spans(task: dict[str, Any]) -> bool:
    """Whether its `annotations` are spans, as in another tool's rows."""
    return has_list_of(task, "annotations", dict | list) and is_plainly_a_span(task["annotations"][0])


def recognizes(row: Any) -> bool:
    if _is_task(row):
        return bool({"annotations", "predictions"} & set(row)) and not _has_bare_spans(row)
    return bool(_region_lists(row)) or (isinstance(row, dict) and row.keys() >= set(_ANNOTATION_KEYS[:3]))


def _marks(values: Sequence[Any], line: int) -> list[Mark]:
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
        marks += [Mark(type, region.start, region.end, quote) for type in types]
    return marks


def _marks_by_name(annotation: _Annotation, line: int) -> Marks:
    results = annotation.result or []
    marks = {
        name: _marks([result.value for result in results if result.to_name == name], line)
        for name in dict.fromkeys(result.to_name for result in results)
    }
    return {name: found for name, found in marks.items() if found}


def _opinion(marks: Marks, stored: _Annotation, fields: dict[str, Any], may_be_copy: bool) -> _Opinion:
    """The action "Create Annotations From Predictions" makes copies on which nobody has spent any time."""
    is_changed = has_changed(fields, [mark for some in marks.values() for mark in some])
    return _Opinion(marks, stored, may_be_copy and stored.lead_time is None and not is_changed)


def _full_task(stored: _StoredTask, line: int, place: str) -> _Task:
    annotations = [
        _opinion(_marks_by_name(each, line), each, stored.data, bool(each.parent_prediction))
        for each in stored.annotations or []
    ]
    predictions = [
        _Opinion(_marks_by_name(each, line), each, is_models=True)
        for each in stored.predictions or []
        if isinstance(each, _Annotation) and each.model_version != "given"
    ]
    return _Task(place, stored.data, annotations, predictions[-1:])


def _tasks(rows: PlacedRows) -> list[_Task]:
    tasks: dict[str, _Task] = {}
    for line, place, value in rows:
        if not recognizes(value) and flatten(line, place, value).span_lists:
            raise BadRow(line, MIXED_FORMATS)
        if _is_task(value):
            tasks[place] = _full_task(as_row(value, _StoredTask, line), line, place)
            continue
        row = as_row(value, dict, line)
        regions = [region for regions in _region_lists(row) for region in regions]
        fields = {name: each for name, each in row.items() if name not in (*_ANNOTATION_KEYS, "id")}
        identity = ascii([row.get("id", place), [each for each in fields.values() if isinstance(each, str)]])
        task = tasks.setdefault(identity, _Task(place, fields, [], []))
        if regions or row.get("annotation_id", True):
            times = {key: row[key] or None for key in ("created_at", "lead_time") if key in row}
            stored = as_row(times | {"id": row.get("annotation_id")}, _Annotation, line)
            marks = {"": found} if (found := _marks(regions, line)) else {}
            task.annotations.insert(0, _opinion(marks, stored, fields, "labelled_by" in row))  # Newest first.
    return list(tasks.values())


def _text_of(task: _Task, field: str) -> str:
    text = task.fields.get(field)
    return text if isinstance(text, str) else ""


def _find_field(path: str, tasks: Sequence[_Task], name: str) -> str:
    """Returns the field of the tasks' data that the configuration shows under this name."""
    quoted = [
        (task, mark)
        for task in tasks
        for each in task.annotations
        for mark in each.marks.get(name, ())
        if mark.quote
    ]

    def evidence(field: str) -> tuple[int, int, bool, bool, int]:
        pairs = [(_text_of(task, field), mark) for task, mark in quoted]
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


def _marked(task: _Task, field: str, names: Sequence[str]) -> MarkedText:
    """Returns one text of a task, with the marks of its best annotation. Those of the others are dropped."""
    ranked = sorted(task.annotations, key=_Opinion.rank)
    marks = []
    for rank, opinion in enumerate(ranked):
        reason = "rejected" if opinion.stored.was_cancelled else "second opinion" if rank else None
        marks += [mark._replace(dropped=reason) for name in names for mark in opinion.marks.get(name, ())]
    dropped = "unlabelled" if not ranked else "rejected" if ranked[0].stored.was_cancelled else None
    text = MarkedText(task.place, _text_of(task, field), marks, dropped, task.fields.get("id"))
    is_accepted = not (ranked and ranked[0].is_models)
    return with_provenance(text, {"labelled_by": UNNAMED_MODEL} | task.fields, is_accepted)


def read(path: str, rows: PlacedRows) -> MarkedFile:
    """Tasks that nobody has labelled are left out. If that is all of them, their predictions are read."""
    tasks = _tasks(rows)
    if not any(task.annotations for task in tasks):
        tasks = [task._replace(annotations=task.predictions) for task in tasks]
    names = list(dict.fromkeys(name for task in tasks for each in task.annotations for name in each.marks))
    names_by_field: dict[str, list[str]] = {}
    for name in names or [""]:
        names_by_field.setdefault(_find_field(path, tasks, name), []).append(name)
    texts = [_marked(task, field, names) for task in tasks for field, names in names_by_field.items()]
    return MarkedFile("Label Studio", texts)
