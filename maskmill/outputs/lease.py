"""A lock on a folder in a bucket.

Its holder rewrites an object of its own every few seconds. A newcomer that finds another's object watches
it: one that changes has a living holder, and one that doesn't was left by a killed run.
"""

import contextvars
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from maskmill.base.buckets import client_for
from maskmill.base.errors import RunError
from maskmill.base.terminal import log

_LEASES = ".maskmill-lock"
BEAT_SECONDS = 3.0
_BEATS_WATCHED = 5


def _renew(url: str, beat: int) -> None:
    with client_for(url) as client:
        client.pipe_file(url, str(beat).encode())


def _keep_renewing(url: str, released: threading.Event) -> None:
    for beat in count(1):
        if released.wait(BEAT_SECONDS):
            return
        with suppress(RunError, OSError):  # The run's own requests will tell of an outage.
            _renew(url, beat)


def _others(folder: str, our_lease: str) -> dict[str, bytes]:
    found = {}
    with client_for(folder) as client:
        for key in client.find(folder):
            with suppress(FileNotFoundError):
                if not our_lease.endswith(key):
                    found[key] = client.cat_file(key)
    return found


def _is_held_by_another(folder: str, our_lease: str) -> bool:
    if not (before := _others(folder, our_lease)):
        return False
    log.info(f"Checking whether the run that left {folder} is still alive.")
    for _ in range(_BEATS_WATCHED):
        time.sleep(BEAT_SECONDS)
        if _others(folder, our_lease).items() - before.items():
            return True
    for key in before:
        with suppress(FileNotFoundError), client_for(folder) as client:
            client.rm_file(key)
    return False


@contextmanager
def lease(folder: str) -> Iterator[bool]:
    """Returns whether the folder is this run's alone."""
    leases = f"{folder.rstrip('/')}/{_LEASES}"
    our_lease = f"{leases}/{uuid.uuid4().hex}"
    released = threading.Event()
    _renew(our_lease, 0)
    renewing = threading.Thread(
        target=contextvars.copy_context().run, args=(_keep_renewing, our_lease, released), daemon=True
    )
    renewing.start()
    try:
        yield not _is_held_by_another(leases, our_lease)
    finally:
        released.set()
        renewing.join()
        with suppress(RunError, OSError), client_for(our_lease) as client:
            client.rm_file(our_lease)
