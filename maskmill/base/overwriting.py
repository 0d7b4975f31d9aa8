"""The check that keeps an output file from replacing a command's own input."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

from maskmill.base import storage
from maskmill.base.errors import InputError

OWN_HTML_PAGE = rb"(?s)<!doctype html>.{0,400}content=\"default-src 'none'; style-src 'unsafe-inline'\">"
"""How the HTML reports of maskmill begin."""

_OPENING_BYTES = 1 << 20


def _spellings(path: str) -> set[str]:
    """Return the absolute path with links resolved: both with and without a link in its last component."""
    if storage.is_url(path):
        return {path.rstrip("/")}
    path = storage.absolute(path)
    folder, name = os.path.split(path)
    return {os.path.realpath(path), os.path.join(os.path.realpath(folder), name)}


def _opens_with(path: str, pattern: bytes) -> bool:
    with storage.open_file(path) as file:
        return bool(re.match(pattern, file.read(_OPENING_BYTES)))


def check_output_file(
    path: str | None, flag: str, reads: Iterable[str | None], own_opening: bytes | None = None
) -> None:
    """Refuse an output file that is one of `reads`, or an existing file inside a folder among them.

    Args:
        path: The file to be written, or None if the flag was not given.
        flag: The flag that named it, such as "--html".
        reads: The other files, folders and globs that the command uses. None entries are skipped.
        own_opening: A regular expression for how this output begins. A file in one of those folders that
            matches it is left from an earlier run, and may be replaced.
    """
    if path is None:
        return
    if not storage.is_url(path) and os.path.isdir(storage.absolute(path)):
        raise InputError(f"{flag} {path} is a folder. Name a file.")
    targets = _spellings(path)
    for source in filter(None, reads):
        sources = _spellings(source)
        if targets & sources:
            raise InputError(f"{flag} {path} would overwrite a file that this command uses. Name another.")
        is_inside = any(
            target.startswith(storage.join(root, "")) or fnmatchcase(target, root)
            for target in targets
            for root in sources
        )
        if is_inside and storage.exists(path) and not (own_opening and _opens_with(path, own_opening)):
            raise InputError(
                f"{flag} {path} would overwrite a file of {source}, which this command reads. Name another."
            )
