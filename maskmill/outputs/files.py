"""A command's single output files, such as a report. One is replaced only if it is as the command left it.

Beside `page.html` lies a receipt, `.page.html.maskmill`, with a hash of the content and of the flag that
asked for it. The content alone would not do, as a corrected file looks just like a written one.
"""

import hashlib
import os
from collections.abc import Iterable

from maskmill.base import storage
from maskmill.base.errors import InputError


def _receipt_name(name: str) -> str:
    return f".{name}.maskmill"


def _stamp(flag: str, content: bytes) -> bytes:
    return hashlib.sha256(flag.encode() + content).hexdigest().encode()


def _stamp_of_replaced(path: str, flag: str) -> bytes:
    """Return the stamp of the file that is there, or nothing if none is. Refuses one that must stay."""
    real_path = storage.real_path(path)
    if os.path.exists(real_path) and not os.path.isfile(real_path):
        raise InputError(f"{flag} {path} is a folder or a device. Name a file.")
    if not storage.exists(real_path) or not storage.size(real_path):
        return b""
    folder, name = os.path.split(real_path)
    if receipt := storage.read_in(folder, _receipt_name(name)):
        stamp = _stamp(flag, storage.read_bytes(real_path))
        if stamp in receipt.split():
            return stamp
    raise InputError(
        f"{flag} {path} would overwrite a file that this command didn't write, or that has changed since. "
        "Name another, or delete it."
    )


def check_output_file(path: str | None, flag: str, reads: Iterable[str | None]) -> None:
    """Refuse, before any long work, a file that `write_output_file` would, and one that the command reads.

    Args:
        path: The file to be written, or None if the flag was not given.
        flag: The flag that named it, such as "--html".
        reads: The other files that the command uses. None entries are skipped.
    """
    if path is None:
        return
    if storage.real_path(path) in map(storage.real_path, filter(None, reads)):
        raise InputError(f"{flag} {path} would overwrite a file that this command uses. Name another.")
    _stamp_of_replaced(path, flag)


def write_output_file(path: str, flag: str, content: bytes) -> None:
    """Write a file and its receipt. Refuses to replace a file that `flag` didn't leave as it is now."""
    stamps = [_stamp(flag, content), _stamp_of_replaced(path, flag)]  # A kill may leave either content.
    folder, name = os.path.split(storage.real_path(path))
    storage.write_bytes(storage.join(folder, _receipt_name(name)), b"\n".join(stamps))
    storage.write_bytes(storage.join(folder, name), content)
