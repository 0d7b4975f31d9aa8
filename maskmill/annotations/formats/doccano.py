"""doccano: `text`, and triples under `label` or, as `ner-tag` has too, objects under `entities`."""

from typing import Any

from msgspec import Struct

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.numbered_rows import PlacedRows, as_row, has_list_of
from maskmill.annotations.options import AnnotationOptions
from maskmill.base.terminal import log

_USUAL_SHARE_WITHOUT_SPANS = 0.5  # doccano exports the rows that nobody has seen, too.
_LISTS = ("entities", "label", "labels", "annotations")
_USUAL_KEYS = {"start_offset": "start", "end_offset": "end", "type": "label"}


class _Span(Struct):
    start: int
    end: int
    label: str | int | None
    text: str | None = None


class _Row(Struct):
    text: str
    spans: list[_Span]


def recognizes(row: Any) -> bool:
    return any(has_list_of(row, key, list | dict) for key in _LISTS)


def _with_usual_keys(span: Any) -> Any:
    if isinstance(span, list):
        return dict(zip(("start", "end", "label"), span, strict=False))
    return (
        {_USUAL_KEYS.get(key, key): value for key, value in span.items()} if isinstance(span, dict) else span
    )


def _marked(line: int, place: str, value: Any) -> MarkedText:
    fields = as_row(value, dict, line)
    spans: list[Any] = next((fields[key] for key in _LISTS if has_list_of(fields, key, list | dict)), [])
    text = fields.get("text", fields.get("data"))
    row = as_row({"text": text, "spans": list(map(_with_usual_keys, spans))}, _Row, line)
    marks = [
        Mark("" if span.label is None else str(span.label), span.start, span.end, span.text)
        for span in row.spans
    ]
    return MarkedText(place, row.text, marks, id=fields.get("id"), labelled_by=fields.get("labelled_by"))


def read(path: str, rows: PlacedRows, options: AnnotationOptions) -> AnnotatedFile:
    texts = [_marked(*row) for row in rows]
    without_spans = sum(not text.marks for text in texts)
    if without_spans > _USUAL_SHARE_WITHOUT_SPANS * len(texts) and not options.skip_unlabelled:
        log.warning(
            f"{without_spans:,} of the {len(texts):,} rows of {path} have no spans, and count as having no "
            "entities. If nobody has labelled them, add --skip-unlabelled."
        )
    return from_offsets(path, "doccano", texts, options)
