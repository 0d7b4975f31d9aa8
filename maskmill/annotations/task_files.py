"""Writing texts with suggested spans, as tasks for Label Studio or doccano to import."""

import json
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple
from xml.sax.saxutils import quoteattr

from maskmill.annotations.offset_units import Counting
from maskmill.annotations.tags import Span
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.overwriting import check_output_file
from maskmill.base.terminal import json_line

_OWN_OPENING = rb'\[\s*\{\s*"data": \{\s*"text":|\{"text": .*"label": .*"rank": 1\b'  # Of either form.

# Label Studio counts code points. doccano counts as its page does: in UTF-16, and with CRLF as one character.
_DOCCANO = Counting(in_utf16=True, without_carriage_returns=True)


class LabellingTask(NamedTuple):
    text: str
    suggested: Sequence[Span]
    about: dict[str, Any]  # Where the text came from, such as its document's id.
    given: Sequence[Span] | None = None  # The labels that it has now, if any.


def check_task_file(path: str, reads: Iterable[str | None]) -> None:
    """Refuse a name that doesn't tell the format, and one of the files that the command `reads`."""
    if not path.endswith((".json", ".jsonl")):
        raise InputError(f"--output {path} must end in .json, for Label Studio, or in .jsonl, for doccano.")
    check_output_file(path, "--output", reads, _OWN_OPENING)


def label_config(types: Iterable[str]) -> str:
    """Returns the labelling configuration of a Label Studio project that can import the tasks."""
    labels = "".join(f"    <Label value={quoteattr(type)}/>\n" for type in types)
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


def _for_label_studio(task: LabellingTask, rank: int) -> dict[str, Any]:
    predictions = [_prediction("model-labelled", task.text, task.suggested)]
    if task.given is not None:
        predictions.append(_prediction("given", task.text, task.given))
    return {"data": {"text": task.text, **task.about, "rank": rank}, "predictions": predictions}


def _for_doccano(task: LabellingTask, rank: int) -> dict[str, Any]:
    offsets = _DOCCANO.offsets(task.text)
    triples = [[offsets[start], offsets[end], type] for type, start, end in task.suggested]
    return {"text": task.text, "label": triples, **task.about, "rank": rank}


def write_tasks(path: str, tasks: Sequence[LabellingTask]) -> None:
    """Writes the tasks in their order: for Label Studio to a .json file, and else for doccano."""
    if path.endswith(".json"):
        content = json.dumps([_for_label_studio(task, rank) for rank, task in enumerate(tasks, 1)], indent=1)
    else:
        content = "\n".join(json_line(_for_doccano(task, rank)) for rank, task in enumerate(tasks, 1))
    storage.write_bytes(path, f"{content}\n".encode())
