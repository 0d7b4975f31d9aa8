"""A job of independent tasks. Each writes one part, which is kept until all are published."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from maskmill.base import storage
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.tally import Tally, merge_stats
from maskmill.outputs.folder import OutputFolder
from maskmill.outputs.spec import Fingerprint, Index
from pipeline.workers.parcels import Group, Parcel, report
from pipeline.workers.repeated_ids import IdSearch

Result = dict[str, Any]
"""The counts of one part, as JSON. It has at least `stats`, from `Tally.as_stats`."""


class Part(NamedTuple):
    number: int
    key: str  # It changes with the settings and the part's input.
    task: Task


class WrittenPart(NamedTuple):
    folder: str
    files: dict[str, Fingerprint]
    result: Result


@dataclass(frozen=True)
class PartJob(ABC):
    output: OutputFolder

    step_name: ClassVar[str]  # It also names the progress bar.
    counts_repeated_ids: ClassVar[bool] = False  # With --id-field. It reads the input once more.

    @abstractmethod
    def warm_up(self) -> object:
        """Load what a worker needs for every part."""

    @abstractmethod
    def write_part(self, task: Task, folder: str) -> tuple[list[str], Result]:
        """Write a part's files into a folder. Returns their names, and the part's counts."""

    @abstractmethod
    def assemble(self, parts: Sequence[WrittenPart], stats: dict[str, Any]) -> Index:
        """Put the output's files into `output.staging`, as `stage_copies` does, and return its index.

        `parts` are in the order of the tasks, and `stats` are the sum of theirs.
        """

    def stage_copies(self, copies: Sequence[tuple[WrittenPart, str, str]]) -> dict[str, Fingerprint]:
        """Stage each (part, name in it, published name). Returns the fingerprints by published name.

        The files are copied and not moved, so that a kill while publishing loses no part.
        """
        sources = [storage.join(part.folder, name) for part, name, _ in copies]
        storage.copy(sources, [self.output.staged(published) for _, _, published in copies])
        return {published: part.files[name] for part, name, published in copies}

    def run_part(self, part: Part) -> Iterator[Parcel]:
        finished = self.output.parts
        folder = finished.folder_of(part.key)
        result = finished.result(part.key)
        if result is None:
            names, result = self.write_part(part.task, folder)
            files = {name: Fingerprint.of(storage.join(folder, name)) for name in names}
            result = result | {"written": {name: vars(file) for name, file in files.items()}}
            finished.mark_finished(part.key, files, result)
        files = {name: Fingerprint(**file) for name, file in result["written"].items()}
        yield report("part", (part.number, WrittenPart(folder, files, result)))

    def run_part_and_send_ids(
        self, ids: IdSearch, reading: CorpusOptions, element: Part | Task
    ) -> Iterator[Parcel]:
        """A task in place of a part is from an earlier run, and only its ids are needed."""
        if isinstance(element, Part):
            yield from self.run_part(element)
        yield from ids.read(reading, element.task if isinstance(element, Part) else element)

    def publish(self, group: Group) -> Iterator[str]:
        if self.output.is_published():  # The runner is trying again after all went well.
            self.output.discard()
        else:
            parts = [part for _, part in sorted(dict(group["part"]).items())]
            stats = merge_stats(
                [*(part.result["stats"] for part in parts), Tally.merge(group["tally"]).as_stats()]
            )
            self.output.publish(self.assemble(parts, stats))
        yield self.output.path
