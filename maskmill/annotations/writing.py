"""Writing annotations in a form that `read_annotations` reads back."""

import json
from collections.abc import Iterable

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span

HELD_OUT = "held_out.jsonl"  # In a run of `ner-train`, the dev set that it held out.


def _row(passage: Passage) -> dict[str, object]:
    """Each span quotes its text, which settles what its offsets count. One with no type is unknown text."""
    spans = [*passage.spans, *(Span("", start, end) for start, end in passage.unknown)]
    quoted = [span._asdict() | {"text": passage.text[span.start : span.end]} for span in spans]
    return {"text": passage.text, "spans": quoted}


def as_json_lines(passages: Iterable[Passage]) -> bytes:
    """The rows are ASCII, so that an --encoding for other files can't garble them."""
    return "".join(f"{json.dumps(_row(passage))}\n" for passage in passages).encode()
