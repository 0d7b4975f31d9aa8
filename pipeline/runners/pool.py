"""Worker processes that can neither hang their job nor outlive it.

Each has a pipe of its own, whose closing tells of its death at any moment. The standard pools share one
queue among workers, wait for ever on a message that a killed worker left half written, and run the user's
script again in each worker. loky's workers (3.7) were still alive 25 seconds after their parent's SIGKILL,
and would go on writing into a folder that the next run has locked.
"""

import os
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path
from typing import Any

from maskmill.base.errors import RunError
from pipeline.workers.progress import Progress, meter

_WORKER = f"import sys; sys.path[:] = sys.argv[2:]; from {__name__} import serve; serve(int(sys.argv[1]))"
# No idle BLAS threads, and glibc keeps NumPy's temporaries instead of mapping them afresh each time.
_ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(64 << 20),
}
_HEARTBEAT_SECONDS = 1
_DIED = (
    "A worker process died, perhaps for lack of memory. Nothing was published. Run the command again, with "
    "fewer --workers (or, for build, more --shards) if memory is short."
)


def serve(descriptor: int) -> None:
    """The worker's loop: receive a task, and send its progress and its result."""

    def exit_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()
    pipe = Connection(descriptor)
    meter.listener = pipe.send
    with suppress(Exception):  # If it matters, the first step fails the same way, and is heard.
        pipe.recv()()
    try:
        while True:
            function, element = pipe.recv()
            try:
                pipe.send(function(element))
            except Exception as error:
                error.add_note(f"In the worker:\n{traceback.format_exc()}")
                pipe.send(error)
    except (EOFError, OSError):
        os._exit(1)


class WorkerPool:
    def __init__(self) -> None:
        self._workers: dict[Any, subprocess.Popen[bytes]] = {}

    def start(self, size: int, prepare: Callable[[], None]) -> None:
        """Doesn't wait for the workers to run `prepare`, so they get ready while Beam is being imported."""
        # The package's own folder is there in case the program has left the folder that it started in.
        paths = [*map(os.path.abspath, sys.path), str(Path(__file__).parents[2])]
        for _ in range(size):
            parent_end, worker_end = Pipe()
            with worker_end:
                self._workers[parent_end] = subprocess.Popen(
                    [sys.executable, "-c", _WORKER, str(worker_end.fileno()), *paths],
                    stdin=subprocess.PIPE,
                    pass_fds=[worker_end.fileno()],
                    process_group=0,  # Leaves Ctrl-C to this process, which ends the workers.
                    env=_ENVIRONMENT | os.environ,
                )
            parent_end.send(prepare)

    def map(self, function: Callable[[Any], Any], elements: Sequence[Any]) -> Iterator[Any]:
        """Yield each element's result when it is ready, and a `Progress` at least every second.

        A free worker takes the next element.
        """
        waiting = list(reversed(elements))
        idle = list(self._workers)
        busy = 0
        while waiting or busy:
            try:
                while waiting and idle:
                    idle.pop().send((function, waiting.pop()))
                    busy += 1
                ready: Any = wait(list(self._workers), _HEARTBEAT_SECONDS)
                result = ready[0].recv() if ready else Progress(0)
            except (EOFError, OSError):
                raise RunError(_DIED) from None
            if isinstance(result, Exception):
                raise result
            if not isinstance(result, Progress):
                idle.append(ready[0])
                busy -= 1
            yield result

    def close(self) -> None:
        for process in self._workers.values():
            process.kill()
        for pipe, process in self._workers.items():
            process.communicate()
            pipe.close()
