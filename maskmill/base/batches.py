"""Grouping a stream by size, so that memory stays bounded."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def batches_by_size(
    items: Iterable[Item], size_of: Callable[[Item], int], limit: int
) -> Iterator[list[Item]]:
    """Yields the items in order, in batches whose sizes just reach the limit."""
    batch = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if size >= limit:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch
