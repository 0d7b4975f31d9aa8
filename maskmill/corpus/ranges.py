"""Byte ranges of a file, moved to the starts of documents so that workers can read them apart."""

import re
from dataclasses import dataclass
from typing import BinaryIO

from maskmill.corpus.layout import FileLayout

_SEARCH, _LONGEST_MATCH = 1 << 16, 256


@dataclass(frozen=True)
class Range:
    path: str
    size: int  # Of the whole file.
    start: int
    end: int
    layout: FileLayout | None = None  # Where the planner has already found it.


def _next_boundary(file: BinaryIO, boundary: bytes, start: int, end: int) -> int | None:
    """Where the first boundary that begins in [start, end) ends."""
    for at in range(start, end, _SEARCH):
        file.seek(at)
        match = re.search(boundary, file.read(_SEARCH + _LONGEST_MATCH))
        if match and match.start() < min(_SEARCH, end - at):
            return at + match.end()
    return None


def owned_bytes(file: BinaryIO, part: Range, layout: FileLayout) -> tuple[int, int] | None:
    """The bytes that this range has to read. Together, the ranges of a file own each byte once."""
    if not layout.is_splittable:
        return None if part.start else (0, part.size)
    if not (boundary := layout.reader.boundary):
        return part.start, part.end  # Row groups are shared out by these.
    start = _next_boundary(file, boundary, part.start, part.end) if part.start else 0
    if start is None:
        return None
    return start, _next_boundary(file, boundary, part.end, part.size) or part.size
