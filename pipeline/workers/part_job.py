"""A job of independent tasks. Each writes one part, which is kept until all are published."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple

from maskmill.base import storage
from maskmill.base.finished_parts import FinishedParts, key_of
from maskmill.base.staging import Index, Staging
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from pipeline.workers.parcels import Group, Parcel, report

Result = dict[str, Any]
"""The counts of one part, as JSON. It has at least `stats`, from `Tally.as_stats`."""


class Part(NamedTuple):
    number: int
    key: str  # It changes with the model, the settings and the part's input.
    task: Task


def flags_that_shape_parts(reading: CorpusOptions) -> dict[str, Any]:
    """Leaves out `on_error`, so that a job that a bad row stopped goes on when it is told to skip those."""
    return {name: value for name, value in asdict(reading).items() if name not in ("exclude", "on_error")}


def name_parts(tasks: Sequence[Task], settings_key: str, file_checksums: Mapping[str, str]) -> list[Part]:
    parts = []
    for number, task in enumerate(tasks):
        ranges = [(each.path, file_checksums[each.path], each.start, each.end) for each in task]
        parts.append(Part(number, key_of(settings_key, ranges), task))
    return parts


@dataclass(frozen=True)
class PartJob(ABC):
    staging: Staging

    step_name: ClassVar[str]  # It also names the progress bar.

    @property
    def finished(self) -> FinishedParts:
        return FinishedParts(self.staging.output)

    @abstractmethod
    def warm_up(self) -> object:
        """Load what a worker needs for every part."""

    @abstractmethod
    def write_part(self, task: Task, folder: str) -> tuple[list[str], Result]:
        """Write a part's files into a folder. Returns their names, and the part's counts."""

    @abstractmethod
    def make_index(self, results: Sequence[Result]) -> tuple[Index, list[dict[str, str]]]:
        """Returns the job's index, and for each part the name under which each of its files is published."""

    def run_part(self, part: Part) -> Iterator[Parcel]:
        result = self.finished.result(part.key)
        if result is None:
            names, result = self.write_part(part.task, self.finished.folder_of(part.key))
            self.finished.mark_finished(part.key, names, result)
        yield report("part", (part.number, part.key, result))

    def publish(self, job_key: str, group: Group) -> Iterator[str]:
        """Publish copies of the parts, so that a kill in the middle loses none."""
        if self.staging.is_published():  # The runner is trying again after all went well.
            self.staging.discard()
        else:
            _, keys, results = zip(*sorted(group["part"], key=lambda part: part[0]), strict=True)
            index, published_names = self.make_index(results)
            sources = []
            targets: list[str] = []
            for key, names in zip(keys, published_names, strict=True):
                sources += [storage.join(self.finished.folder_of(key), name) for name in names]
                targets += map(self.staging.staged, names.values())
            storage.copy(sources, targets)
            self.finished.note_publisher(key_of(job_key, self.staging.build_id))
            self.staging.publish(index)
        self.finished.delete()
        yield self.staging.output
