"""Writing annotations in a form that `read_annotations` reads back."""

from collections.abc import Iterable

from maskmill.annotations.passage import Passage
from maskmill.base.terminal import json_line

HELD_OUT = "held_out.jsonl"  # In a run of `ner-train`, the dev set that it held out.


def _row(passage: Passage) -> dict[str, object]:
    """Each span quotes its text, which settles what its offsets count."""
    spans = [span._asdict() | {"text": passage.text[span.start : span.end]} for span in passage.spans]
    return {"text": passage.text, "spans": spans}


def as_json_lines(passages: Iterable[Passage]) -> bytes:
    return "".join(f"{json_line(_row(passage))}\n" for passage in passages).encode()
