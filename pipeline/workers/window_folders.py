"""Where the output of each time window of a stream goes."""

from dataclasses import replace
from itertools import count

from maskmill.outputs.folder import OutputFolder
from maskmill.outputs.spec import Index


def _share(job: OutputFolder, window: str, number: int) -> OutputFolder:
    return replace(job, path=job.published(f"{window}.{number}" if number > 1 else window), parent=job)


def earlier_outputs(job: OutputFolder, window: str) -> list[Index]:
    """Return the indexes that other jobs have published for a window and that stay, in order."""
    indexes = []
    for number in count(1):
        index = None if job.overwrite else _share(job, window, number).index()
        if index is None or index.build_id == job.build_id:
            break
        indexes.append(index)
    return indexes


def window_folder(job: OutputFolder, window: str) -> OutputFolder:
    """Return where a window's output goes. The global window has no name, and is the job itself.

    If earlier jobs have published the window, as one that was drained does, this job's share of it goes
    beside theirs, to NAME.2 and so on.
    """
    return _share(job, window, len(earlier_outputs(job, window)) + 1) if window else job
