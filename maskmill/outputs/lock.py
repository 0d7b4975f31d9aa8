"""Keeping other commands out of an output folder."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.outputs.lease import lease


@contextmanager
def _flock(folder: str) -> Iterator[bool]:
    """Create and lock a local folder. Yields False if another process holds the lock."""
    try:
        import fcntl
    except ImportError:
        raise InputError("This command needs Linux or macOS. On Windows, run it in WSL.") from None

    is_new = not os.path.exists(folder)
    try:
        os.makedirs(folder, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError as error:
        raise InputError(f"{folder} can't be the output folder: {error.strerror}. Choose another.") from None
    with ExitStack() as stack:
        stack.callback(os.close, descriptor)
        is_ours = True
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # Some network file systems have no locks.
            is_ours = not isinstance(error, BlockingIOError)
        if is_new and is_ours:
            stack.callback(storage.delete_if_empty, folder)
        yield is_ours


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Create an output folder and lock it. A kill frees the lock. A new folder left empty is removed."""
    with lease(folder) if storage.is_url(folder) else _flock(storage.absolute(folder)) as is_ours:
        if not is_ours:
            raise InputError(
                f"Another maskmill command is writing to {folder}. Wait for it, or choose another --output."
            )
        yield
