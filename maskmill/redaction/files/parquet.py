"""Parquet. The schema stays, and a column in which nothing is masked is copied as it is."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count
from typing import Any, BinaryIO

import numpy as np

from maskmill.base import storage
from maskmill.base.imports import require
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.parquet import open_parquet
from maskmill.redaction.files.base import SMALLEST_READ_NUMBER, Edits, Record, Redact, Rewriter, number_value
from maskmill.redaction.replacing import apply_edits
from maskmill.redaction.values import Value

METADATA = "(metadata)"
_BATCH_ROWS = 256
_ROW_GROUP_BYTES = 16 << 20
_CODEC_NAMES = {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4"}

Visit = Callable[[Any, Any, str, np.ndarray], Any]
"""Takes a flat array, its Arrow field, its dotted name and each item's row. Returns the array to write."""


def _map_leaves(array: Any, field: Any, name: str, rows: np.ndarray, visit: Visit) -> Any:
    """Returns a nested array, which must not be a slice, with `visit` applied to each flat array in it."""
    pa = require("pyarrow")
    type = array.type
    if isinstance(type, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(type, _map_leaves(array.storage, field, name, rows, visit))
    if pa.types.is_dictionary(type):  # It is made anew, as it may hold values that no row uses.
        decoded = array.dictionary_decode()
        new = _map_leaves(decoded, field, name, rows, visit)
        return array if type.ordered and new is decoded else new.dictionary_encode().cast(type)
    if pa.types.is_struct(type):
        children = [
            _map_leaves(array.field(index), child, f"{name}.{child.name}", rows, visit)
            for index, child in enumerate(type)
        ]
    elif isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):  # Maps too.
        lengths = type.list_size if pa.types.is_fixed_size_list(type) else np.diff(array.offsets.to_numpy())
        children = [_map_leaves(array.values, type.field(0), name, np.repeat(rows, lengths), visit)]
    else:
        return visit(array, field, name, rows)
    return pa.Array.from_buffers(type, len(array), array.buffers()[: type.num_buffers], children=children)


def _values(array: Any, name: str) -> Iterator[tuple[int, Value]]:
    """Yields the index and the value of each item of a flat array that has to be read."""
    types = require("pyarrow").types
    type = array.type
    if types.is_integer(type) or types.is_floating(type) or types.is_decimal(type):
        numbers = array.cast("float64", safe=False).to_numpy(zero_copy_only=False)
        (indices,) = ((np.abs(numbers) >= SMALLEST_READ_NUMBER) & (numbers == np.floor(numbers))).nonzero()
        for index, number in zip(indices.tolist(), array.take(indices).to_pylist(), strict=True):
            yield index, number_value(number, name)
    elif not (types.is_temporal(type) or types.is_boolean(type)):
        for index, item in enumerate(array.to_pylist()):
            if isinstance(item, bytes):
                with suppress(UnicodeError):
                    item = item.decode()
            if isinstance(item, str):
                yield index, Value(item, name)
            elif item is not None:
                yield index, Value("", name, "binary")


def _with_changes(array: Any, field: Any, changes: dict[int, str | None]) -> Any:
    """Returns a flat array with new texts for some items. One that its type can't hold becomes null."""
    pa = require("pyarrow")
    items = array.to_pylist()
    for index, text in changes.items():
        old = items[index]
        blank = bytes(len(old)) if isinstance(old, bytes) else type(old)()
        items[index] = None if field.nullable else blank
        with suppress(ValueError, ArithmeticError):
            if text is not None:
                new = text.encode() if isinstance(old, bytes) else type(old)(text)
                items[index] = pa.scalar(new, array.type).as_py()
    return pa.array(items, array.type)


def _new_texts(values: Sequence[Value], edits: Edits) -> dict[int, str | None]:
    """Returns the new text of each value that has changed, by its index. Binary data has none."""
    return {
        index: None if value.kind == "binary" else apply_edits(value.text, value_edits)
        for index, (value, value_edits) in enumerate(zip(values, edits, strict=True))
        if value_edits
    }


def _record(values: list[Value], document_starts: Sequence[int] = (0,)) -> Record:
    return Record(values, lambda edits: _new_texts(values, edits), document_starts)


def _redact_batch(batch: Any, redact: Redact) -> list[Any]:
    """Returns the redacted columns. One pass collects the values, and a second replaces them."""
    columns = [require("pyarrow").concat_arrays([column]) for column in batch.columns]  # No slices.

    def each_leaf(visit: Visit) -> list[Any]:
        fields = zip(columns, batch.schema, strict=True)
        return [
            _map_leaves(array, field, field.name, np.arange(len(batch)), visit) for array, field in fields
        ]

    values: list[list[Value]] = [[] for _ in range(len(batch))]
    places: list[list[tuple[int, int]]] = [[] for _ in range(len(batch))]  # Each value's leaf and index.
    changes: list[dict[int, str | None]] = []  # For each leaf.
    names = []

    def collect(array: Any, field: Any, name: str, rows: np.ndarray) -> Any:
        for index, value in _values(array, name):
            values[rows[index]].append(value)
            places[rows[index]].append((len(changes), index))
        changes.append({})
        names.append(name)
        return array

    each_leaf(collect)
    values[-1] += [Value("", name, "other") for name in names]  # So that every column is in the summary.
    for row_places, new_texts in zip(places, redact(map(_record, values)), strict=True):
        for position, text in new_texts.items():
            leaf, index = row_places[position]
            changes[leaf][index] = text
    leaves = count()

    def substitute(array: Any, field: Any, name: str, rows: np.ndarray) -> Any:
        leaf_changes = changes[next(leaves)]
        return _with_changes(array, field, leaf_changes) if leaf_changes else array

    return each_leaf(substitute)


def _redact_schema(schema: Any, redact: Redact) -> Any:
    """Returns the schema with its columns' names and its metadata redacted."""
    pa = require("pyarrow")
    metadata = [item for pair in (schema.metadata or {}).items() for item in pair]
    # The types, with the names and the metadata of nested fields.
    nested = pa.schema(field.with_name("") for field in schema).to_string(truncate_metadata=False)
    values = [Value(name, "", "name") for name in schema.names]
    values += [Value(item.decode(errors="surrogateescape"), METADATA, "name") for item in metadata]
    (new_texts,) = redact([_record([*values, Value(nested, "", "schema")], ())])
    if len(values) in new_texts:
        raise BadRow(1, "a pattern matches the name or the metadata of a nested field. Rename or drop it")
    texts = [new_texts.get(index, value.text) for index, value in enumerate(values)]
    items = [text.encode(errors="surrogateescape") for text in texts[len(schema) :]]
    fields = [field.with_name(name) for field, name in zip(schema, texts, strict=False)]
    return pa.schema(fields, dict(zip(items[::2], items[1::2], strict=True)) or None)


def _codec(parquet: Any) -> str:
    if not parquet.num_row_groups or not parquet.metadata.num_columns:
        return "SNAPPY"
    codec = parquet.metadata.row_group(0).column(0).compression
    return _CODEC_NAMES.get(codec, codec)


def _write(batches: Iterable[Any], schema: Any, codec: str, output: BinaryIO) -> None:
    """Write record batches, in row groups of a size that keeps memory bounded."""
    table = require("pyarrow").Table
    with require("pyarrow.parquet").ParquetWriter(output, schema, compression=codec) as writer:
        group = []
        size = 0
        for batch in batches:
            group.append(batch)
            size += batch.nbytes
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(table.from_batches(group))
                group = []
                size = 0
        if group:
            writer.write_table(table.from_batches(group))


def _batches(parquet: Any, groups: Iterable[int]) -> Iterator[Any]:
    for group in groups:
        yield from parquet.iter_batches(_BATCH_ROWS, [group], use_threads=False)


class ParquetRewriter(Rewriter):
    has_row_groups = True

    def rewrite(self, file: InputFile, name: str, redact: Redact, output: BinaryIO) -> None:
        """Write a whole Parquet file, of the row groups that fall in this range's share."""
        record_batch = require("pyarrow").RecordBatch
        with open_parquet(file) as parquet:
            schema = _redact_schema(parquet.schema_arrow, redact)
            first_group = file.start * parquet.num_row_groups // file.size()
            end_group = file.end * parquet.num_row_groups // file.size()
            batches = (
                record_batch.from_arrays(_redact_batch(batch, redact), schema=schema)
                for batch in _batches(parquet, range(first_group, end_group))
            )
            _write(batches, schema, _codec(parquet), output)


def join_parquet(paths: Sequence[str], output: BinaryIO) -> None:
    """Write the rows of several files of one schema as one file."""
    parquet_file = require("pyarrow.parquet").ParquetFile

    def batches() -> Iterator[Any]:
        for path in paths:
            with storage.open_file(path) as stored:
                piece = parquet_file(stored)
                yield from _batches(piece, range(piece.num_row_groups))

    with storage.open_file(paths[-1]) as stored:  # The last has at least one row group, if any has.
        last = parquet_file(stored)
        _write(batches(), last.schema_arrow, _codec(last), output)
