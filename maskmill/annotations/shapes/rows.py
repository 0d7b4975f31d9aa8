"""Finding the documents in a JSON value, and the lists of spans in each, at any depth."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from maskmill.annotations.marks import Mark
from maskmill.annotations.numbered_rows import PlacedRows
from maskmill.annotations.shapes.spans import Fields, is_span, leaves, marks_of
from maskmill.corpus.problems import BadRow

SPANS_NAME = re.compile(
    r"(?i)(.*[._])?(labels?|entities|ents|spans|annotations?|extractions|mentions|mask|ner)"
)
TEXT_NAME = re.compile(r"(?i)0|(.*[._])?(text|content|body|sentence|tokens|words)")
_NO_ENTITIES = re.compile(r"(?i)(.*\.)?(tokens|words|relations|comments)")
_PERSON = re.compile(r"(?i)user|annotator|worker|responses")
_UNFINISHED = ("draft", "discarded")  # Argilla's responses that were not submitted.
_ITEMS_TO_TRY = 5


@dataclass
class Row:
    """A JSON value, flattened."""

    line: int
    place: str
    fields: Fields = field(default_factory=dict)  # By dotted name.
    # By dotted name. There are several lists where several people labelled the text.
    span_lists: dict[str, list[list[Any]]] = field(default_factory=dict)
    documents: list["Row"] = field(default_factory=list)  # Those that it only wraps.

    @property
    def is_document(self) -> bool:
        has_text = any(TEXT_NAME.fullmatch(name) for name in self.fields)
        return has_text and bool(self.span_lists or self.lists_named_as_spans())

    def text(self, name: str) -> str:
        """Returns the string in a field, or an empty one."""
        value = self.fields.get(name)
        return value if isinstance(value, str) else ""

    def lists_named_as_spans(self) -> list[str]:
        return [
            name
            for name, value in self.fields.items()
            if isinstance(value, list) and SPANS_NAME.fullmatch(name)
        ]

    def opinions(self, spans_field: str) -> list[list[Any]]:
        """Returns each person's list of spans. A list whose items are faulty is one too."""
        if spans_field in self.span_lists:
            return self.span_lists[spans_field]
        value = self.fields.get(spans_field)
        if value and not isinstance(value, list):
            raise BadRow(self.line, f"`{spans_field}` is no list of spans. Fix the row")
        return [value] if value else []

    def marks(self, spans_field: str, text: str) -> list[Mark]:
        """Returns the marks of the first opinion, and those of any others as dropped."""
        marks = []
        try:
            for rank, items in enumerate(self.opinions(spans_field)):
                found = [mark for item in items for mark in marks_of(item, text)]
                marks += [mark._replace(dropped="second opinion") for mark in found] if rank else found
        except ValueError as error:
            raise BadRow(self.line, f"in `{spans_field}`, {error}") from None
        return marks


def _is_pair(value: Any) -> bool:
    """Whether it is like spaCy's `[text, {"entities": [...]}]`."""
    return isinstance(value, list) and list(map(type, value)) in ([str, dict], [str, list])


def _add_items(row: Row, name: str, items: list[Row]) -> None:
    """Adds to a row what the items of one of its lists hold: documents, or else lists of spans."""
    if any(item.is_document or item.documents for item in items):
        row.documents += [document for item in items for document in item.documents or [item]]
        return
    for item in items:
        if item.fields.get("status") in _UNFINISHED:
            continue
        is_opinion = any(map(_PERSON.search, [name, *item.fields]))
        for inner_name, lists in item.span_lists.items():
            opinions = row.span_lists.setdefault(f"{name}.{inner_name}".strip("."), [])
            if is_opinion or not opinions:
                opinions += lists
            else:
                opinions[0] = opinions[0] + lists[0]


def flatten(line: int, place: str, value: Any) -> Row:
    """Returns the fields, lists of spans and wrapped documents of a JSON value."""
    row = Row(line, place, dict(leaves(dict(enumerate(value)) if _is_pair(value) else value)))
    for name, items in row.fields.items():
        if not isinstance(items, list) or _NO_ENTITIES.fullmatch(name):
            continue
        if any(map(is_span, items[:_ITEMS_TO_TRY])):
            row.span_lists[name] = [items]
        else:
            _add_items(
                row, name, [flatten(line, place, each) for each in items if isinstance(each, dict | list)]
            )
    if row.span_lists:
        row.documents = []
    return row


def document_rows(values: PlacedRows) -> Iterator[Row]:
    """Yields a row for each document. A wrapper's list of `classes` goes to the documents in it."""
    for line, place, value in values:
        if value is None:  # A text that was skipped.
            continue
        row = flatten(line, place, value)
        if not row.documents:
            yield row
        for number, document in enumerate(row.documents, 1):
            document.place = f"item {number} of {place}"
            document.fields.setdefault("classes", row.fields.get("classes"))
            yield document
