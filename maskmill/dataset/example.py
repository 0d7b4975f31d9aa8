"""Rows to and from serialized `tf.train.Example`s, with NumPy alone.

Every id is written as a varint of one width, padded with empty groups, which protobuf parsers accept.
All the records of a dataset then share one layout, and a block of them is filled a byte column at a time.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.sampling.rows import Rows

_FLOAT_LIST, _INT64_LIST = 2, 3  # Field numbers in `tf.train.Feature`.


def feature_shapes(length: int) -> dict[str, tuple[tuple[int, ...], str]]:
    """The record schema: each feature's shape and type."""
    return {
        "masked_sequence": ((length,), "int64"),
        "segment_ids": ((length,), "int64"),
        "combined_label": ((length, 2), "int64"),
        "has_next": ((1,), "float32"),
    }


def _field(number: int, content: bytes) -> bytes:
    """A length-delimited protobuf field."""
    header, size = bytearray([number << 3 | 2]), len(content)
    while size > 0x7F:
        header.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes(header) + bytes([size]) + content


class ExampleEncoder:
    def __init__(self, length: int, vocab_size: int) -> None:
        self._width = width = ceil_div((vocab_size - 1).bit_length(), 7)
        sizes = [length * width, length, length * (width + 1), 4]
        entries = []
        for (name, (_, dtype)), size in zip(feature_shapes(length).items(), sizes, strict=True):
            values = _field(_INT64_LIST if dtype == "int64" else _FLOAT_LIST, _field(1, bytes(size)))
            entries.append(_field(1, _field(1, name.encode()) + _field(2, values)))
        self._template = np.frombuffer(_field(1, b"".join(entries)), np.uint8)
        # Each feature's values are the last bytes of its entry.
        ends = self.size - sum(map(len, entries)) + np.cumsum([len(entry) for entry in entries])
        self._places = [slice(end - size, end) for end, size in zip(ends, sizes, strict=True)]

    @property
    def size(self) -> int:
        return len(self._template)

    def encode(self, rows: Rows) -> np.ndarray:
        """(N, size) bytes."""
        examples = np.tile(self._template, (len(rows), 1))
        masked, segments, labels, has_next = (examples[:, place] for place in self._places)
        self._write_varints(rows.masked, masked, self._width)
        self._write_varints(rows.original, labels, self._width + 1)
        labels[:, self._width :: self._width + 1] = rows.selected.view(np.uint8)
        segments[:] = rows.segments.view(np.uint8)
        has_next[:] = rows.has_next.astype("<f4")[:, None].view(np.uint8)
        return examples

    def _write_varints(self, ids: np.ndarray, target: np.ndarray, stride: int) -> None:
        for group in range(self._width):  # Seven bits each, and a high bit that says whether more follow.
            bits = (ids >> 7 * group).astype(np.uint8)
            target[:, group::stride] = bits | 0x80 if group < self._width - 1 else bits


def _fields(message: bytes) -> Iterator[bytes]:
    """The contents of a message whose fields are all length-delimited."""
    at = 0
    while at < len(message):
        size = shift = 0
        at += 1
        while True:
            size |= (message[at] & 0x7F) << shift
            at, shift = at + 1, shift + 7
            if message[at - 1] < 0x80:
                break
        yield message[at : at + size]
        at += size


def _decode_varints(packed: bytes) -> np.ndarray:
    groups = np.frombuffer(packed, np.uint8)
    ends = np.flatnonzero(groups < 0x80)
    sizes = np.diff(ends, prepend=-1)
    values = groups[ends].astype(np.int64)
    for back in range(1, sizes.max()):
        values = np.where(sizes > back, values << 7 | groups[ends - back] & 0x7F, values)
    return values


def decode_examples(examples: Sequence[bytes], length: int) -> Rows:
    """Reads what any protobuf writer makes of the schema, whatever the order of its features."""
    packed: dict[bytes, list[bytes]] = {}
    for example in examples:
        for entry in _fields(next(_fields(example))):
            name, feature = _fields(entry)
            packed.setdefault(name, []).extend(_fields(next(_fields(feature))))
    features = []
    for key, (shape, dtype) in feature_shapes(length).items():
        content = b"".join(packed[key.encode()])
        values = _decode_varints(content) if dtype == "int64" else np.frombuffer(content, "<f4")
        features.append(values.reshape(len(examples), *shape))
    masked, segments, label, has_next = features
    return Rows(masked, label[..., 1] == 1, label[..., 0], segments, has_next[:, 0] == 1)
