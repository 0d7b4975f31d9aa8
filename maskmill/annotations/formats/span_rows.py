"""Rows, of JSON or of a table, that each have one span beside the text that it lies in."""

from collections.abc import Sequence

from maskmill.annotations.marks import Mark, MarkedFile, MarkedText
from maskmill.annotations.offset_units import with_exclusive_ends
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.provenance import with_provenance
from maskmill.annotations.shapes.choosing import choose_text_field
from maskmill.annotations.shapes.rows import Row
from maskmill.annotations.shapes.spans import Fields, marks_of, named, named_offsets
from maskmill.base.errors import InputError
from maskmill.corpus.problems import BadRow

_SAMPLED_ROWS = 100
_DOCUMENT_FIELDS = ("doc_id", "document_id", "doc", "text_id", "note_id")


def _holds_its_text(fields: Fields) -> bool:
    offsets = named_offsets(fields)
    longest = max((len(value) for value in fields.values() if isinstance(value, str)), default=0)
    return offsets is not None and offsets[0] <= offsets[1] <= longest


def recognizes(rows: Sequence[Row]) -> bool:
    with_offsets = [row.fields for row in rows[:_SAMPLED_ROWS] if named_offsets(row.fields)]
    return 2 * sum(map(_holds_its_text, with_offsets)) > len(with_offsets)


def _marks(row: Row, text_field: str) -> list[Mark]:
    """A row with no offsets stands for a text with no entities."""
    fields = {name: value for name, value in row.fields.items() if name != text_field}
    offsets = [fields[name] for role in ("start", "offset", "end") for name in named(role, fields)]
    if all(offset in (None, "") for offset in offsets):
        return []
    try:
        return list(marks_of(fields, row.text(text_field)))
    except ValueError as error:
        raise BadRow(row.line, str(error)) from None


def read(path: str, rows: Sequence[Row], options: AnnotationOptions) -> MarkedFile:
    """Rows with one text and one document's id are one document, wherever they stand."""
    text_field = choose_text_field(path, rows, options.text_field, _marks)
    if text_field is None or text_field in named("type", rows[0].fields)[:1]:
        raise InputError(f"{path} has spans, but not their text. Add it to each row, in a column `text`.")
    firsts: dict[tuple[str, str], Row] = {}
    marks: dict[tuple[str, str], list[Mark]] = {}
    for row in rows:
        if not row.text(text_field):
            raise BadRow(row.line, f"the row has no text in `{text_field}`. Repeat the text in each row")
        id = next((str(value) for name, value in row.fields.items() if name.lower() in _DOCUMENT_FIELDS), "")
        firsts.setdefault((id, row.text(text_field)), row)
        marks.setdefault((id, row.text(text_field)), []).extend(_marks(row, text_field))
    texts = [
        with_provenance(MarkedText(row.place, text, marks[id, text], id=id or None), row.fields, False)
        for (id, text), row in firsts.items()
    ]
    return MarkedFile(f"a span in each row, with the text in {text_field}", with_exclusive_ends(texts))
