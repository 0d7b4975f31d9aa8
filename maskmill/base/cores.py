"""How many cores a process may keep busy.

`os.cpu_count` and most numerical libraries see all of a host's cores, even under a container's CPU quota.
`loky.cpu_count` reads only the root cgroup, and so misses the quota of a systemd unit or a parent group.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_CGROUPS = Path("/sys/fs/cgroup")
_OWN_CGROUPS = Path("/proc/self/cgroup")
_THREAD_VARIABLES = (
    "OMP_NUM_THREADS",  # Also read by OpenBLAS, MKL and Arrow.
    "RAYON_NUM_THREADS",  # tokenizers.
    "TF_NUM_INTRAOP_THREADS",
    "TF_NUM_INTEROP_THREADS",
    "PJRT_NPROC",  # JAX.
)


def _cgroup_folders() -> Iterator[Path]:
    """Yield the folders of this process's CPU cgroup and of its ancestors, in versions 1 and 2."""
    with suppress(OSError):  # Only Linux has cgroups.
        for line in _OWN_CGROUPS.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                mount = _CGROUPS / ("cpu" if controllers else "")
                relative = Path(group.lstrip("/"))
                yield from (mount / each for each in (relative, *relative.parents))


def _quotas() -> Iterator[int]:
    """Yield each CPU quota that applies to this process, in cores, rounded up."""
    for folder in _cgroup_folders():
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with suppress(OSError, ValueError):  # No limit is written as "max" or -1.
                quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
                if quota > 0:
                    yield math.ceil(quota / period)


def _visible_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_cores() -> int:
    """Return the number of cores that this process may run on, or its CPU quota if that is less."""
    return min([_visible_cores(), *_quotas()])


def limit_threads_to_quota() -> None:
    """Under a CPU quota, size the thread pools of the libraries that load later. A user's own values stay."""
    if (cores := usable_cores()) < _visible_cores():
        for name in _THREAD_VARIABLES:
            os.environ.setdefault(name, str(cores))
