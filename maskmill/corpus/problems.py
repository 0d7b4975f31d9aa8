"""What can be wrong in a user's file, and where."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from maskmill.base.errors import InputError

Row = TypeVar("Row")


@dataclass
class BadRow(Exception):
    """Yielded by a reader that can go on, and raised by one that can't."""

    line: int  # Counted from the start of what the reader was given. A row number in Parquet and Arrow.
    reason: str
    excerpt: str = ""

    def __post_init__(self) -> None:
        self.excerpt = self.excerpt[:200].strip().encode(errors="replace").decode()

    def describe(self, path: str) -> str:
        near = f" (at {self.excerpt[:60]!r})" if self.excerpt else ""
        return f"{path}, line {self.line}{near}: {self.reason}."


def good_rows(rows: Iterable[Row | BadRow]) -> Iterator[Row]:
    """Raises the first bad one."""
    for row in rows:
        if isinstance(row, BadRow):
            raise row
        yield row


@contextmanager
def located(path: str) -> Iterator[None]:
    try:
        yield
    except BadRow as bad:
        raise InputError(bad.describe(path)) from None
