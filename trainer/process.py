"""Settings of the whole process, which the command makes and the functions leave to their caller."""

import atexit
import ctypes
import gc
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8


def keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it maps each anew, at a page fault for every 4 kB, and on a
    CPU that costs a training step nearly as much as its arithmetic."""
    if platform.libc_ver()[0] == "glibc" and not any(name.startswith("MALLOC_") for name in os.environ):
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)
        mallopt(_M_ARENA_MAX, 1)  # Other arenas still map blocks over 64 MB.


def start_quickly() -> None:
    """Loading Keras and TensorFlow is most of the wait for a first step, so spare it what can be."""
    gc.set_threshold(100_000)  # Imports make millions of objects and no garbage.
    atexit.register(gc.freeze)  # Or Python spends two seconds on taking them apart as it exits.
    for unused in ("sklearn", "matplotlib.pyplot", "scipy.signal"):  # Keras loads what it finds.
        sys.modules.setdefault(unused, None)  # type: ignore[arg-type]
