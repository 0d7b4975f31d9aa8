"""What every job does around its stages: parse the flags, hold the output folder, and go on from before.

with open_job(input, output, flags, MY_OPTIONS) as job:
    run = job.start(MY_SPEC, settings)
    if not run.is_finished:
        run.write_parts(MyPartJob(run.folder, ...), run.plan().tasks)
    return run.result()
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from maskmill.base import storage
from maskmill.base.options import Options, Path, Paths, as_paths, setting_names
from maskmill.base.terminal import log
from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.selection import Listing, log_selection
from maskmill.outputs.lock import locked
from maskmill.outputs.origin import Origin, by_checksum, key_of
from maskmill.outputs.reruns import open_output
from maskmill.outputs.spec import OutputSpec
from pipeline.jobs.run import Run
from pipeline.runners.choice import RunOptions, choose_site
from pipeline.workers.models import needs_copy

if TYPE_CHECKING:
    from pipeline.runners.cluster import Cluster
    from pipeline.runners.machine import Machine

# So a job that a bad row stopped goes on when it is told to skip those.
_FLAGS_THAT_MAY_CHANGE = ("exclude", "on_error")


@dataclass(frozen=True)
class Job:
    """A command's paths and common flags, and the machine or the cluster that it runs on."""

    inputs: list[str]
    output: str
    model: str | None
    reading: CorpusOptions
    running: RunOptions
    site: "Machine | Cluster"
    _stack: ExitStack

    def start(
        self,
        spec: OutputSpec,
        settings: Mapping[str, Any],
        append: bool = False,
        listing: Listing | None = None,
    ) -> Run:
        """Lock the output folder, and compare what it holds with this command.

        `settings` are all that decides the output besides the input and the flags for reading it. They are
        stored in its index. `listing` is by default the files of --input.
        """
        if listing is None:
            listing = list_files(self.inputs, self.output, self.reading.exclude)
            log_selection(listing, self.reading.exclude)
        if not self.site.is_dry_run:
            self._stack.enter_context(locked(self.output))
        checksums = storage.checksums(list(listing.sizes))
        reading = {
            name: value for name, value in asdict(self.reading).items() if name not in _FLAGS_THAT_MAY_CHANGE
        }
        origin = Origin({**settings, **reading}, checksums)
        if not spec.is_appendable:
            origin = Origin(origin.settings | {"input": by_checksum(key_of(checksums).encode())})
        folder, earlier = open_output(spec, self.output, origin, self.running.overwrite, append)
        if not self.site.is_dry_run:
            earlier = folder.finish_publishing() or earlier
        run = Run(self.site, self.reading, folder, origin, earlier, listing, checksums)
        if earlier and earlier.origin and earlier.origin.key == origin.key and not self.site.is_dry_run:
            run.clean_up()  # It may have been killed just after it had published.
            log.info(f"{self.output} is finished: it already covers every file of the input.")
        return run


@contextmanager
def open_job(
    input: Paths,
    output: Path,
    flags: Mapping[str, Any],
    kinds: Sequence[type[Options]],
    model: Path | None = None,
    worker_inputs: Sequence[str] = (),
) -> Iterator[Job]:
    """Yield a job. Keywords that none of `kinds` has go to Beam.

    `model` is an export for the workers, and `worker_inputs` are other files that they have to reach.
    """
    inputs = as_paths(input)
    output = storage.absolute(os.fspath(output))
    model = storage.absolute(os.fspath(model)) if model else None
    workers_paths = [*inputs, *worker_inputs, output]
    if model and not needs_copy(model, output):
        workers_paths.append(model)
    own_names = setting_names(kinds)
    for_beam = {name: value for name, value in flags.items() if name not in own_names}
    running = RunOptions.pick(flags)
    site = choose_site(running.workers, for_beam, own_names, workers_paths)
    with site.connection.in_use(), ExitStack() as stack:
        yield Job(inputs, output, model, CorpusOptions.pick(flags), running, site, stack)
