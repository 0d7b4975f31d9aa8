"""What every job does around its transforms: parse the flags, hold the output folder, and run."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from maskmill.base import storage
from maskmill.base.errors import LostJob, RunError
from maskmill.base.imports import require
from maskmill.base.options import Options, setting_names
from maskmill.base.staging import Staging
from pipeline.runners.choice import RunOptions, choose_site

if TYPE_CHECKING:
    from pipeline.runners.cluster import Cluster
    from pipeline.runners.machine import Machine

    Site = Machine | Cluster

DRY_RUN = {"dry_run": True}


def parse_flags(flags: Mapping[str, Any], kinds: Sequence[type[Options]], paths: Sequence[str]) -> list[Any]:
    """Returns an instance of each class, and then the machine or the cluster that the other keywords name.

    `paths` are those that the workers have to reach.
    """
    own_names = setting_names(kinds)
    for_beam = {name: value for name, value in flags.items() if name not in own_names}
    options = [kind.pick(flags) for kind in kinds]
    return [*options, choose_site(RunOptions.pick(flags).workers, for_beam, own_names, paths)]


@contextmanager
def _holding(output: str) -> Iterator[None]:
    """Keeps other jobs out of a folder, and leaves no new one behind that is empty."""
    is_new = not storage.exists(output)
    try:
        with storage.locked(output):
            yield
    finally:
        if is_new:
            storage.delete_if_empty(output)


@contextmanager
def beam_job(
    site: "Site",
    output: str,
    task_count: int,
    staging: Staging | None = None,
    worker_files: Mapping[str, bytes] | None = None,
    warm_up: Callable[[], object] | None = None,
    needs: Sequence[str] = (),
    on_failure: Callable[[], None] | None = None,
) -> Iterator[tuple[Any, Any]]:
    """Yields a Beam pipeline, which runs when the block ends, and the module with the jobs' transforms.

    Beam takes seconds to import, so that happens here, while the workers start. A dry run writes nothing.
    """
    with ExitStack() as stack:
        if not site.is_dry_run:
            stack.enter_context(_holding(output))
            if staging:
                stack.enter_context(staging.claimed(worker_files or {}))
        try:
            with site.pipeline(output, task_count, warm_up, needs) as pipeline:
                yield pipeline, require("pipeline.transforms.jobs")
        except BaseException as error:
            if on_failure and not site.is_dry_run and not isinstance(error, LostJob):
                with suppress(RunError, OSError):  # The first failure is the one to report.
                    on_failure()
            raise
