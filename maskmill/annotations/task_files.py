"""Writing texts with suggested spans, as tasks for Label Studio or doccano to import."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from xml.sax.saxutils import quoteattr

from maskmill.annotations.offset_units import UTF16
from maskmill.annotations.provenance import model_mark
from maskmill.annotations.tags import Span
from maskmill.base.errors import InputError
from maskmill.base.terminal import json_line
from maskmill.outputs.files import check_output_file, write_output_file

_JOINERS = "\u200c\u200d"  # Invisible, but part of the spelling of Persian and Indic words.


class LabellingTask(NamedTuple):
    text: str
    suggested: Sequence[Span]
    about: dict[str, Any]  # Fields that come back with the row, such as its document's `id` and `covers`.
    given: Sequence[Span] | None = None  # The labels that it has now, if any.


def check_task_file(path: str, reads: Iterable[str | None]) -> None:
    """Refuse a name that doesn't tell the format, and a file that must not be replaced."""
    if not path.endswith((".json", ".jsonl")):
        raise InputError(f"--output {path} must end in .json, for Label Studio, or in .jsonl, for doccano.")
    check_output_file(path, "--output", reads)


def _attribute(value: str) -> str:
    """Returns the value quoted for XML, and safe to print."""
    return "".join(c if c.isprintable() or c in _JOINERS else f"&#{ord(c)};" for c in quoteattr(value))


def label_config(types: Iterable[str]) -> str:
    """Returns the labelling configuration of a Label Studio project that can import the tasks."""
    labels = "".join(f"    <Label value={_attribute(type)}/>\n" for type in types)
    controls = f'  <Labels name="label" toName="text">\n{labels}  </Labels>\n'
    return f'<View>\n{controls}  <Text name="text" value="$text"/>\n</View>'


def _prediction(name: str, text: str, spans: Sequence[Span]) -> dict[str, Any]:
    results = [
        {
            "id": f"{name}-{number}",
            "from_name": "label",
            "to_name": "text",
            "type": "labels",
            "value": {"start": start, "end": end, "text": text[start:end], "labels": [type]},
        }
        for number, (type, start, end) in enumerate(spans)
    ]
    return {"model_version": name, "result": results}


def _for_label_studio(task: LabellingTask, rank: int, model: str) -> dict[str, Any]:
    """The suggestion comes last, since an import makes the last prediction the one that is shown."""
    given = [] if task.given is None else [_prediction("given", task.text, task.given)]
    return {
        "data": {"text": task.text, **task.about, "rank": rank, **model_mark(model, task.suggested)},
        "predictions": [*given, _prediction("model-labelled", task.text, task.suggested)],
    }


def _for_doccano(task: LabellingTask, rank: int, model: str) -> dict[str, Any]:
    """doccano counts as its page does, in UTF-16. It shows other fields beside the text."""
    offsets = UTF16.offsets(task.text)
    suggested = [Span(type, offsets[start], offsets[end]) for type, start, end in task.suggested]
    row: dict[str, Any] = {"text": task.text, "label": [[start, end, type] for type, start, end in suggested]}
    if task.given is not None:
        row["given"] = [
            [offsets[start], offsets[end], type, task.text[start:end]] for type, start, end in task.given
        ]
    return row | task.about | {"rank": rank} | model_mark(model, suggested)


def write_tasks(path: str, tasks: Sequence[LabellingTask], model: str) -> None:
    """Writes the tasks in order, marked as `model`'s: for Label Studio to a .json file, else for doccano."""
    ranked = enumerate(tasks, 1)
    if path.endswith(".json"):
        content = json.dumps([_for_label_studio(task, rank, model) for rank, task in ranked], indent=1)
    else:
        content = "\n".join(json_line(_for_doccano(task, rank, model)) for rank, task in ranked)
    write_output_file(path, "--output", f"{content}\n".encode())
