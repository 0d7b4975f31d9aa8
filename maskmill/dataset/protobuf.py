"""The part of protobuf's wire format that a `tf.train.Example` needs, with NumPy alone."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

# Field numbers in `tf.train.Feature`.
BYTES_LIST = 1
FLOAT_LIST = 2
INT64_LIST = 3

# A varint has seven bits in each byte, lowest first. The high bit says that another byte follows.
_VALUE_BITS = 0x7F
_CONTINUES = 0x80


def _field(number: int, content: bytes) -> bytes:
    """Return a length-delimited field."""
    header = bytearray([number << 3 | 2])
    size = len(content)
    while size > _VALUE_BITS:
        header.append(size & _VALUE_BITS | _CONTINUES)
        size >>= 7
    header.append(size)
    return bytes(header) + content


def serialize_feature(name: str, list_kind: int, packed: bytes) -> bytes:
    """Return one entry of an example's features. It ends with `packed`: numbers, or one string."""
    values = _field(list_kind, _field(1, packed))
    return _field(1, _field(1, name.encode()) + _field(2, values))


def serialize_example(features: Iterable[bytes]) -> bytes:
    """Return the example that holds these serialized features, and ends with them."""
    return _field(1, b"".join(features))


def _field_at(message: bytes, position: int) -> tuple[int, int]:
    """Return where the content of the length-delimited field at `position` starts and ends."""
    size = shift = 0
    position += 1
    while (byte := message[position]) & _CONTINUES:
        size |= (byte & _VALUE_BITS) << shift
        shift += 7
        position += 1
    return position + 1, position + 1 + (size | byte << shift)


def parse_examples(examples: Iterable[bytes]) -> dict[bytes, list[bytes]]:
    """Return each feature's packed values, one item for each example. Features may come in any order."""
    packed = defaultdict(list)
    for example in examples:
        position, example_end = _field_at(example, 0)
        while position < example_end:
            entry_start, position = _field_at(example, position)
            name_start, name_end = _field_at(example, entry_start)
            feature_start, _ = _field_at(example, name_end)
            list_start, list_end = _field_at(example, feature_start)
            values_start = _field_at(example, list_start)[0] if list_start < list_end else list_end
            packed[example[name_start:name_end]].append(example[values_start:list_end])
    return packed


def encode_varints(values: np.ndarray, bounds: np.ndarray) -> list[bytes]:
    """Pack non-negative integers. Returns the bytes of each `values[bounds[i] : bounds[i + 1]]`."""
    most_bytes = int(values.max(initial=0)).bit_length() // 7 + 1
    # (values, most_bytes)
    remaining = values.astype(np.int64)[:, None] >> 7 * np.arange(most_bytes)
    groups = remaining & _VALUE_BITS | (remaining > _VALUE_BITS) * _CONTINUES
    is_written = remaining > 0
    is_written[:, 0] = True
    content = groups[is_written].astype(np.uint8).tobytes()
    byte_bounds = np.append(0, np.cumsum(is_written.sum(axis=1)))[bounds]
    return [content[start:end] for start, end in pairwise(byte_bounds.tolist())]


def decode_varints(packed: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """Undo `encode_varints`. Returns all the integers, and the bounds of each item's among them."""
    groups = np.frombuffer(b"".join(packed), np.uint8)
    last_bytes = np.flatnonzero(groups < _CONTINUES)
    sizes = np.diff(last_bytes, prepend=-1)
    values = groups[last_bytes].astype(np.int64)
    for back in range(1, sizes.max(initial=0)):
        lower_bits = groups[last_bytes - back] & _VALUE_BITS
        values = np.where(sizes > back, values << 7 | lower_bits, values)
    byte_bounds = np.cumsum([0, *map(len, packed)])
    return values, np.searchsorted(last_bytes, byte_bounds)
