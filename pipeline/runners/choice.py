"""Choosing where a job runs. Beam takes seconds to import, so that waits unless its options were given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from maskmill.base.cores import usable_cores
from maskmill.base.errors import InputError
from maskmill.base.imports import explain_missing_extra
from maskmill.base.options import Options, option
from maskmill.base.terminal import keeping_root_logger
from pipeline.runners.machine import Machine

if TYPE_CHECKING:
    from pipeline.runners.cluster import Cluster

_LOCAL_RUNNERS = ("", "direct", "switchingdirect", "bundlebaseddirect", "fnapi")
_CLUSTER_WORKERS = 16  # To size the tasks for, when --workers doesn't say.


@dataclass(frozen=True)
class RunOptions(Options):
    workers: int | None = option(None, "processes of a local run (default: one for each core)", at_least=1)
    overwrite: bool = option(False, "replace what maskmill wrote to --output before")


def choose_site(
    workers: int | None, beam_keywords: Mapping[str, Any], own_names: Sequence[str], paths: Sequence[str]
) -> "Machine | Cluster":
    """`own_names` are the job's own settings, to suggest one for a misspelling."""
    if not beam_keywords:
        return Machine(workers or usable_cores())
    with keeping_root_logger(), explain_missing_extra():
        from pipeline.runners.beam_flags import parse_beam_options
        from pipeline.runners.cluster import Cluster
        from pipeline.transforms.connection import bucket_options, connection_of

        options = parse_beam_options(beam_keywords, own_names)
        given = options.get_all_options(drop_default=True)
        connection = connection_of(bucket_options(options))
        if given.get("dry_run") and "dataflow" not in given.get("runner", "").lower():
            raise InputError("--dry_run checks a Dataflow job. Add --runner DataflowRunner, or leave it out.")
        workers = workers or given.get("direct_num_workers")
        if given.get("runner", "").lower().removesuffix("runner") in _LOCAL_RUNNERS:
            return Machine(workers or usable_cores(), options, connection)
        return Cluster(workers or _CLUSTER_WORKERS, options, connection, paths)
