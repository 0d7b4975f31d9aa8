"""Byte ranges of a file, aligned to the starts of documents so that workers can read them independently."""

import re
from dataclasses import dataclass
from typing import BinaryIO

from maskmill.corpus.layout import FileLayout

_SEARCH_BYTES = 1 << 16  # Read at a time while looking for a boundary.
_LONGEST_BOUNDARY = 256


@dataclass(frozen=True)
class Range:
    """A share of a file's stored bytes, not yet aligned to documents."""

    path: str
    size: int  # Of the whole file.
    start: int
    end: int
    layout: FileLayout | None = None  # If the planner has already detected it.


def _next_boundary(file: BinaryIO, boundary: bytes, start: int, end: int) -> int | None:
    """Return the end of the first match of `boundary` that begins in [start, end), if there is one."""
    for offset in range(start, end, _SEARCH_BYTES):
        file.seek(offset)
        match = re.search(boundary, file.read(_SEARCH_BYTES + _LONGEST_BOUNDARY))
        if match and match.start() < min(_SEARCH_BYTES, end - offset):
            return offset + match.end()
    return None


def owned_bytes(file: BinaryIO, byte_range: Range, layout: FileLayout) -> tuple[int, int] | None:
    """Return the (start, end) that a range has to read, if any. Each byte is owned by exactly one range."""
    is_first_range = byte_range.start == 0
    if not layout.is_splittable:
        return (0, byte_range.size) if is_first_range else None
    boundary = layout.reader.boundary
    if not boundary:  # Parquet's reader divides the row groups in proportion to these offsets.
        return byte_range.start, byte_range.end
    start = 0 if is_first_range else _next_boundary(file, boundary, byte_range.start, byte_range.end)
    if start is None:
        return None
    end = _next_boundary(file, boundary, byte_range.end, byte_range.size)
    return start, end or byte_range.size
