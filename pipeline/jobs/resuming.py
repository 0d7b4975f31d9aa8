"""Planning and running a job that goes on from its finished parts: `tag` and `label`."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from maskmill.base import storage
from maskmill.base.finished_parts import FinishedParts, key_of
from maskmill.base.staging import Staging
from maskmill.base.terminal import log
from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Plan, plan_tasks
from maskmill.corpus.selection import Listing, log_selection
from pipeline.jobs.frame import beam_job
from pipeline.workers.part_job import Part, PartJob

if TYPE_CHECKING:
    from pipeline.jobs.frame import Site

# The parts are the same however many workers there are, so that any run can use those of another.
_PLANNED_WORKERS = 64
_SMALLEST_PART = 1 << 17  # Bytes of text.


def list_input(inputs: Sequence[str], reading: CorpusOptions, output: str) -> tuple[Listing, dict[str, str]]:
    """Returns the corpus's files, and a checksum of each."""
    listing = list_files(inputs, output, reading.exclude)
    log_selection(listing, reading.exclude)
    return listing, storage.checksums(list(listing.sizes))


def plan_parts(listing: Listing, reading: CorpusOptions) -> Plan:
    return plan_tasks(listing, reading, _PLANNED_WORKERS, _SMALLEST_PART)


def finish_killed_job(staging: Staging, job_key: str) -> bool:
    """If this same job was killed just after it had published, cleans up after it and returns True."""
    finished = FinishedParts(staging.output)
    index = staging.published_index()
    if index is None or finished.publisher() != key_of(job_key, index.build_id):
        return False
    with storage.locked(staging.output):
        staging.clear_area()
        finished.delete()
    return True


def _report_stop(job: PartJob, parts: Sequence[Part]) -> None:
    finished = job.finished
    if count := len(finished.results([part.key for part in parts])):
        log.warning(
            f"{count:,} of {len(parts):,} parts are finished, and the same command goes on from there. To "
            f"discard them, delete {finished.folder}."
        )
    elif not finished.results(storage.names_in(finished.folder)):
        finished.delete()


def run_parts(
    site: "Site",
    job: PartJob,
    job_key: str,
    parts: Sequence[Part],
    worker_files: Mapping[str, bytes],
    needs: Sequence[str],
) -> int:
    """Runs the parts that are not finished, and publishes all. Returns how many documents were reused."""
    output = job.staging.output
    reused = job.finished.results([part.key for part in parts])
    if reused:
        log.info(f"Going on from {len(reused):,} finished parts of {len(parts):,}.")
    elif storage.names_in(job.finished.folder):
        log.info(f"{output} has no finished parts for this model, these flags and this input.")

    frame = beam_job(
        site,
        output,
        len(parts),
        job.staging,
        worker_files,
        job.warm_up,
        needs,
        partial(_report_stop, job, parts),
    )
    with frame as (pipeline, transforms):
        pipeline | transforms.RunParts(parts, job, job_key)
    return sum(result["stats"]["documents"] for result in reused.values())
