"""How many cores a process may keep busy."""

import os


def usable_cores() -> int:
    """Return the number of cores that this process is allowed to run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
