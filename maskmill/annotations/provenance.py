"""The fields by which a row says that a model wrote its spans, and how they outlast a labelling tool.

Label Studio, doccano and Prodigy hand back the fields that they don't know, whatever became of the spans. So
the mark carries a checksum of the spans as the model left them, and counts only while they still match it.
"""

import os
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.tags import Span

UNNAMED_MODEL = "a model"
OWN_FIELDS = ("labelled_by", "spans_checksum", "corrects")
PEOPLES_FIELDS = ("given", "gold")  # Where a review and --predictions keep the labels that they were given.


def short_name(path: str) -> str:
    """Returns the name of a model or a file, without the folders that it lies in."""
    return os.path.basename(os.path.abspath(path))


def _checksum(spans: Iterable[Span | Mark]) -> str:
    triples = sorted({(span.start, span.end, span.type) for span in spans})
    return f"crc{zlib.crc32(ascii(triples).encode()):08x}"  # No tool takes this for a number.


def model_mark(model: str, spans: Iterable[Span]) -> dict[str, str]:
    """Returns the fields that mark a row as a model's. `spans` are counted as the row counts them."""
    return {"labelled_by": model, "spans_checksum": _checksum(spans)}


def has_changed(fields: Mapping[str, Any], marks: Iterable[Mark]) -> bool:
    """Returns whether a row shows that its spans are no longer those that a model wrote."""
    checksum = fields.get("spans_checksum")
    return isinstance(checksum, str) and checksum != _checksum(mark for mark in marks if not mark.dropped)


def _names(value: Any) -> frozenset[str] | None:
    is_list_of_names = value and isinstance(value, list) and all(isinstance(name, str) for name in value)
    return frozenset(value) if is_list_of_names else None


def with_provenance(text: MarkedText, fields: Mapping[str, Any], is_accepted: bool) -> MarkedText:
    """Returns the text with what its row's fields say: who labelled it, what it covers and corrects.

    Args:
        is_accepted: Whether the tool records that a person accepted the row.
    """
    model = fields.get("labelled_by")
    is_models = isinstance(model, str) and not is_accepted and not has_changed(fields, text.marks)
    # After maskmill's own, the fields are those of Prodigy and of the NER Annotator for spaCy.
    covers = (_names(fields.get(name)) for name in ("covers", "config.labels", "classes"))
    return text._replace(
        labelled_by=model if is_models else None,
        is_correction=bool(fields.get("corrects")),
        covers=next(filter(None, covers), None),
    )
