"""Errors in a user's file, with their line numbers."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from maskmill.base.errors import InputError

Row = TypeVar("Row")


@dataclass
class BadRow(Exception):
    """A row that can't be read. A reader yields it if it can continue, and raises it if it can't."""

    line: int  # Counted from the start of what the reader was given. A row number in Parquet and Arrow.
    reason: str
    excerpt: str = ""

    def __post_init__(self) -> None:
        self.excerpt = self.excerpt[:200].strip().encode(errors="replace").decode()

    def describe(self, path: str) -> str:
        """Return the error message, with the file, the line and an excerpt."""
        near = f" (at {self.excerpt[:60]!r})" if self.excerpt else ""
        return f"{path}, line {self.line}{near}: {self.reason}."


def good_rows(rows: Iterable[Row | BadRow]) -> Iterator[Row]:
    """Yield the rows, and raise the first bad one."""
    for row in rows:
        if isinstance(row, BadRow):
            raise row
        yield row


@contextmanager
def located(path: str) -> Iterator[None]:
    """Turn a `BadRow` into an `InputError` that names the file."""
    try:
        yield
    except BadRow as bad:
        raise InputError(bad.describe(path)) from None
