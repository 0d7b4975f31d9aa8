"""Redacts the records of a corpus, and counts what became of each field."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from maskmill.annotations.tags import Span
from maskmill.corpus.problems import BadRow
from maskmill.redaction.files.base import Record
from maskmill.redaction.masking import Masker
from maskmill.redaction.replacing import Edit, Replacer, make_edits
from maskmill.redaction.spreading import folded
from maskmill.redaction.values import Value
from maskmill.tagging.predictor import CHARACTERS_AT_ONCE

_VALUE_COST = 32  # In characters, so that a batch of short values is bounded too.
_MOST_FIELDS = 500  # Where ids are used as keys, there is no end of fields.
_OTHER_FIELDS = "(other fields)"
_KEYS = "(names of fields)"
# A field whose values are of several kinds is reported by the last of its actions here.
_ACTION_OF_KIND = {"other": "copied", "number": "searched", "text": "redacted", "binary": "emptied"}
_ACTIONS = [*_ACTION_OF_KIND.values(), "kept"]


@dataclass
class Report:
    """What was done to some files. It holds no masked value."""

    documents: int = 0
    replaced: Counter[str] = field(default_factory=Counter)  # By type.
    fields: dict[str, dict[str, Any]] = field(default_factory=dict)  # Each has `action` and `replaced`.
    telling_names: int = 0  # Files whose name holds a word that is masked in them.

    def note_field(self, name: str, action: str, replaced: int) -> None:
        if name not in self.fields and len(self.fields) >= _MOST_FIELDS and action != "kept":
            name = _OTHER_FIELDS
        entry = self.fields.setdefault(name, {"action": action, "replaced": 0})
        entry["replaced"] += replaced
        if action != entry["action"]:
            entry["action"] = max(action, entry["action"], key=_ACTIONS.index)

    def add(self, other: "Report") -> None:
        self.documents += other.documents
        self.replaced.update(other.replaced)
        self.telling_names += other.telling_names
        for name, entry in other.fields.items():
            self.note_field(name, entry["action"], entry["replaced"])


@dataclass(frozen=True)
class Policy:
    """What is masked, what takes its place, and which fields are left alone."""

    masker: Masker
    min_probability: float
    new_replacer: Callable[[], Replacer]
    kept_fields: Sequence[str]

    def keeper(self, value: Value) -> str | None:
        """Returns the value of --keep-field that names this value's field or one around it, if any does."""
        name = f"{value.field.casefold()}."
        return next((kept for kept in self.kept_fields if name.startswith(f"{kept.casefold()}.")), None)


class RowRedactor:
    """Redacts the records of one file, in order. `on_bad_row` either raises, or counts the row as skipped."""

    def __init__(self, policy: Policy, file_name: str, on_bad_row: Callable[[BadRow], None]) -> None:
        self.report = Report()
        self._policy = policy
        self._on_bad_row = on_bad_row
        self._replacer = policy.new_replacer()
        self._masked_columns: set[str] = set()
        self._words_of_name = set(re.findall(r"[^\W\d_]{3,}|\d{5,}", folded(file_name)))

    def _batches(self, records: Iterable[Record | BadRow]) -> Iterator[list[Record]]:
        batch = []
        size = 0
        try:
            for record in records:
                if isinstance(record, BadRow):
                    self._on_bad_row(record)
                    continue
                batch.append(record)
                size += _VALUE_COST + sum(len(value.text) + _VALUE_COST for value in record.values)
                if size >= CHARACTERS_AT_ONCE:
                    yield batch
                    batch = []
                    size = 0
        except BadRow as damage:  # The rest of the file can't be read.
            self._on_bad_row(damage)
        yield batch

    def __call__(self, records: Iterable[Record | BadRow]) -> Iterator[Any]:
        """Yields what each record renders, once it is redacted."""
        policy = self._policy
        for batch in self._batches(records):
            rows = [record.values for record in batch]
            if policy.kept_fields:
                unread = Value("", "", "other")
                rows = [[unread if policy.keeper(value) else value for value in row] for row in rows]
            for record, evidence in zip(batch, policy.masker.examine(rows), strict=True):
                masks = policy.masker.masks(evidence, policy.min_probability)
                self._count(record, masks)
                yield record.render(self._edits(record, masks))

    def _edits(self, record: Record, masks: list[list[Span]]) -> list[list[Edit]]:
        edits = []
        document_starts = set(record.document_starts)
        for index, (value, value_masks) in enumerate(zip(record.values, masks, strict=True)):
            if index in document_starts:
                self._replacer = self._policy.new_replacer()
            if value.kind == "binary" and not self._policy.keeper(value):
                edits.append([Edit(0, 0, "")])
            else:
                edits.append(make_edits(value.text, value_masks, self._replacer))
        return edits

    def _count(self, record: Record, masks: list[list[Span]]) -> None:
        """Add a record to the report. A key that is masked is a `*` in the names of its fields."""
        report = self.report
        report.documents += len(record.document_starts)
        pairs = list(zip(record.values, masks, strict=True))
        masked_keys = {value.text for value, value_masks in pairs if value.kind == "name" and value_masks}
        if not record.document_starts:
            self._masked_columns |= {key.strip() for key in masked_keys}
        masked_keys |= self._masked_columns
        for value, value_masks in pairs:
            for type, start, end in value_masks:
                report.replaced[type] += 1
                if not self._words_of_name.isdisjoint(folded(value.text[start:end]).split()):
                    report.telling_names = 1
            if keeper := self._policy.keeper(value):
                report.note_field(keeper, "kept", 0)
            elif value.kind in _ACTION_OF_KIND:
                name = _without_keys(value.field, masked_keys) if masked_keys else value.field
                report.note_field(name, _ACTION_OF_KIND[value.kind], len(value_masks))
            elif value_masks:
                report.note_field(_KEYS, "redacted", len(value_masks))


def _without_keys(name: str, keys: set[str]) -> str:
    """Returns a dotted name, cut off with a `*` at the first of these keys. A key may have dots itself."""
    parts = name.split(".")
    for first in range(len(parts)):
        if any(".".join(parts[first:end]) in keys for end in range(first + 1, len(parts) + 1)):
            return ".".join([*parts[:first], "*"])
    return name
