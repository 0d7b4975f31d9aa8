"""Process-wide tuning. The command applies it, while the Python API leaves its caller's process alone."""

import atexit
import ctypes
import gc
import os
import platform
import sys

# The parameters of glibc's `mallopt`.
_M_TRIM_THRESHOLD = -1
_M_MMAP_MAX = -4
_M_ARENA_MAX = -8


def keep_freed_memory() -> None:
    """Make glibc reuse large blocks of memory, unless the user has tuned malloc.

    By default it maps each block anew, with a page fault for every 4 kB. On a CPU that costs a training step
    nearly as much as its arithmetic.
    """
    is_tuned = any(name.startswith("MALLOC_") for name in os.environ)
    if platform.libc_ver()[0] == "glibc" and not is_tuned:
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)
        mallopt(_M_ARENA_MAX, 1)  # Other arenas still map blocks over 64 MB.


def start_quickly() -> None:
    """Shorten the import of Keras and TensorFlow, which is most of the wait for the first step."""
    gc.set_threshold(100_000)  # Imports make millions of objects and no garbage.
    atexit.register(gc.freeze)  # Otherwise Python spends two seconds collecting them at exit.
    for unused in ("sklearn", "matplotlib.pyplot", "scipy.signal"):  # Keras imports these if it can.
        sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
