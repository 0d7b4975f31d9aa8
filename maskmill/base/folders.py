"""Writing a folder atomically: it appears complete or not at all."""

import fcntl
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from maskmill.base import storage
from maskmill.base.errors import InputError

_SCRATCH_PREFIX = ".maskmill-"
_SCRATCH_NAME = re.compile(rf"{re.escape(_SCRATCH_PREFIX)}\w{{8}}{re.escape(storage.PARTIAL)}")


@contextmanager
def _try_lock(folder: str) -> Iterator[bool]:
    """Yield whether this process got the folder's lock. The system frees it when a process dies."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            has_lock = True
        except OSError:  # Another process holds it, or this file system has no locks.
            has_lock = False
        yield has_lock
    finally:
        os.close(descriptor)


def _delete_abandoned_scratch(parent: str) -> None:
    """Delete the scratch folders of killed processes. A live process holds the lock on its own."""
    for name in filter(_SCRATCH_NAME.fullmatch, os.listdir(parent)):
        scratch = os.path.join(parent, name)
        with suppress(OSError):  # It belongs to another user, or has just been deleted.
            if not os.listdir(scratch):  # Its process may be about to lock it.
                continue
            with _try_lock(scratch) as is_abandoned:
                if is_abandoned:
                    shutil.rmtree(scratch)


def _upload(local: str, target: str, last: str) -> None:
    """Copy a folder to a bucket, which can't rename one. The file named `last` marks it as complete."""
    storage.delete([storage.join(target, last)])
    storage.delete_folder(target)
    for name in sorted(storage.names_in(local), key=lambda name: name == last):
        with (
            open(os.path.join(local, name), "rb") as file,
            storage.create(storage.join(target, name)) as copy,
        ):
            shutil.copyfileobj(file, copy)


def _rename(local: str, target: str) -> None:
    """Flush a folder to disk, and put it in the place of `target`."""
    for path in storage.files_under(local):
        with open(path, "rb") as file:
            os.fsync(file.fileno())
    if os.path.exists(target):
        os.rename(target, f"{local}.old")
    os.rename(local, target)


@contextmanager
def whole_folder(target: str, last: str) -> Iterator[str]:
    """Yield a new local folder to fill. On success it replaces `target` and everything in it.

    In a bucket, the file named `last` is written last.
    """
    is_remote = storage.is_url(target)
    if is_remote:
        parent = tempfile.gettempdir()
    else:
        target = os.path.realpath(storage.absolute(target))
        if os.path.isfile(target) or os.path.ismount(target) or target == os.getcwd():
            raise InputError(f"{target} can't be replaced by a new folder. Choose another --output.")
        parent = os.path.dirname(target)
        os.makedirs(parent, exist_ok=True)
    _delete_abandoned_scratch(parent)
    with tempfile.TemporaryDirectory(storage.PARTIAL, _SCRATCH_PREFIX, parent) as scratch, _try_lock(scratch):
        local = os.path.join(scratch, "folder")
        os.mkdir(local)
        yield local
        if is_remote:
            _upload(local, target, last)
        else:
            _rename(local, target)
