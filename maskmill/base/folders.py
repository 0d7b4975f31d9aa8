"""A folder that one process writes, and that appears whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from maskmill.base import storage
from maskmill.base.errors import InputError


def _upload(local: str, target: str, last: str) -> None:
    """A bucket can't rename a folder, so there the file `last` is what makes it whole."""
    storage.delete([storage.join(target, last)])
    storage.delete_folder(target)
    for name in sorted(storage.names_in(local), key=lambda name: name == last):
        with (
            open(os.path.join(local, name), "rb") as file,
            storage.create(storage.join(target, name)) as copy,
        ):
            shutil.copyfileobj(file, copy)


def _rename(local: str, target: str) -> None:
    for path in storage.files_under(local):
        with open(path, "rb") as file:
            os.fsync(file.fileno())
    if os.path.exists(target):
        os.rename(target, f"{local}.old")
    os.rename(local, target)


@contextmanager
def whole_folder(target: str, last: str) -> Iterator[str]:
    """Gives a new local folder to fill, which then takes the place of `target` and of all that is in it."""
    parent = None
    if not storage.is_url(target):
        target = os.path.realpath(storage.absolute(target))
        parent = os.path.dirname(target)
        if os.path.isfile(target) or os.path.ismount(target) or target == os.getcwd():
            raise InputError(f"{target} can't be replaced by a new folder. Choose another --output.")
        os.makedirs(parent, exist_ok=True)
    with tempfile.TemporaryDirectory(storage.PARTIAL, ".maskmill-", parent) as scratch:
        os.mkdir(local := os.path.join(scratch, "folder"))
        yield local
        if parent:
            _rename(local, target)
        else:
            _upload(local, target, last)
