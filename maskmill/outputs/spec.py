"""What a kind of job leaves in its folder: files, and an index that lists them and makes them exist."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from maskmill.base import storage

Index = Any
"""A dataclass with the fields `build_id` and `origin`, `to_json`, and `files`, which returns a `Fingerprint`
by name. `Summary` is one that serves most jobs."""


@dataclass(frozen=True)
class Fingerprint:
    """What is known of a file as it was written."""

    bytes: int | None = None
    checksum: str | None = None

    @staticmethod
    def of(path: str) -> "Fingerprint":
        return Fingerprint(storage.size(path), storage.sha256(path))

    def matches(self, path: str, checksum: Callable[[str], str] = storage.sha256) -> bool:
        """Return whether the file is there, and is as it was. In a bucket, a known size spares a download."""
        if not storage.exists(path) or self.bytes not in (None, storage.size(path)):
            return False
        is_settled = self.checksum is None or (self.bytes is not None and storage.is_url(path))
        return is_settled or checksum(path) == self.checksum


@dataclass(frozen=True)
class OutputSpec:
    noun: str
    index: str  # The file's name.
    parse: Callable[[bytes, str], Index]
    names: str  # A pattern for the paths that the job may write, and that no file of others may have.
    subfolders: str = ""  # A pattern for the names of the folders that it writes into.
    worker_files: tuple[str, ...] = ()  # Those that are published too.
    checksum: Callable[[str], str] = storage.sha256  # Of a file, as the index has it.
    is_appendable: bool = False  # Only then does its origin name the input files.
    may_change_on_append: tuple[str, ...] = ()  # Names of settings.
