"""Rows to and from serialized `tf.train.Example`s, with NumPy alone.

Every id is written as a varint of one width, padded with empty groups, which protobuf parsers accept.
All the records of a dataset then share one layout, and a block of them is filled a byte column at a time.
"""

from collections.abc import Sequence

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.dataset import protobuf
from maskmill.sampling.rows import Rows


def feature_shapes(length: int) -> dict[str, tuple[tuple[int, ...], str]]:
    """The record schema: each feature's shape and type."""
    return {
        "masked_sequence": ((length,), "int64"),
        "segment_ids": ((length,), "int64"),
        "combined_label": ((length, 2), "int64"),
        "has_next": ((1,), "float32"),
    }


class ExampleEncoder:
    def __init__(self, length: int, vocab_size: int) -> None:
        self._width = width = ceil_div((vocab_size - 1).bit_length(), 7)
        sizes = [length * width, length, length * (width + 1), 4]
        entries = []
        for (name, (_, dtype)), size in zip(feature_shapes(length).items(), sizes, strict=True):
            list_kind = protobuf.INT64_LIST if dtype == "int64" else protobuf.FLOAT_LIST
            entries.append(protobuf.serialize_feature(name, list_kind, bytes(size)))
        self._template = np.frombuffer(protobuf.serialize_example(entries), np.uint8)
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


def decode_examples(examples: Sequence[bytes], length: int) -> Rows:
    """Reads what any protobuf writer makes of the schema, whatever the order of its features."""
    packed = protobuf.parse_examples(examples)
    features = []
    for key, (shape, dtype) in feature_shapes(length).items():
        if dtype == "int64":
            values, _ = protobuf.decode_varints(packed[key.encode()])
        else:
            values = np.frombuffer(b"".join(packed[key.encode()]), "<f4")
        features.append(values.reshape(len(examples), *shape))
    masked, segments, label, has_next = features
    return Rows(masked, label[..., 1] == 1, label[..., 0], segments, has_next[:, 0] == 1)
