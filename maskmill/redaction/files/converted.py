"""The formats that can't be rewritten in place, such as HTML and e-mail. They become JSON Lines."""

from functools import partial
from typing import Any

import msgspec

from maskmill.base.terminal import json_line
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.layout import find_layout
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.arrow import record_batches
from maskmill.redaction.files.base import Edits, Record, Records, Rewriter
from maskmill.redaction.files.json_rows import json_record
from maskmill.redaction.replacing import apply_edits
from maskmill.redaction.values import Value


def _render(id: str, values: list[Value], edits: Edits) -> str:
    text, *own_id = map(apply_edits, (value.text for value in values), edits)
    return json_line({"id": own_id[0] if own_id else id, "text": text}) + "\n"


class DocumentRewriter(Rewriter):
    """Writes the `id` and the `text` of each document that the format's reader finds, and nothing else."""

    suffix = ".jsonl"

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        self.reader = find_layout(file, options).reader
        self.boundary = self.reader.boundary
        self.has_fields = self.reader.has_fields
        self.note = "written as JSON Lines"

    def records(self, file: InputFile, name: str) -> Records:
        for document in self.reader.read(file):
            if isinstance(document, BadRow):
                yield document
                continue
            values = [Value(document.text, "text")]
            position = document.id.removeprefix(file.path)
            if position == document.id:  # The id is the user's, and not a place in the file.
                values.append(Value(document.id, "id"))
            yield Record(values, partial(_render, name + position, values))


def _as_json(value: Any) -> Any:
    """Returns an Arrow value in JSON's types. Bytes that are no text become null, as they can't be read."""
    if isinstance(value, dict):
        return {key: _as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, bytes):
        text = value.decode(errors="replace")
        return None if "\ufffd" in text else text
    return msgspec.to_builtins(value, enc_hook=str)


class ArrowRewriter(Rewriter):
    """Writes every column."""

    suffix = ".jsonl"
    note = "written as JSON Lines"

    def records(self, file: InputFile, name: str) -> Records:
        for batch in record_batches(file):
            yield from (json_record(json_line(_as_json(row)) + "\n") for row in batch.to_pylist())
