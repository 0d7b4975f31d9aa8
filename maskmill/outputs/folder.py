"""Publishing a job's output so that its folder always holds a whole one or none.

A job writes under `DIR/.maskmill/<build id>/` and moves its files up at the end, and last the index that
lists them. An index in the staging area names the files that a killed job may have left in DIR, so maskmill
never has to guess which files are its own. `reruns.py` decides what a job does to an earlier output.
"""

import json
import re
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePosixPath

from maskmill.base import storage
from maskmill.base.errors import InputError, RunError
from maskmill.outputs.origin import Origin
from maskmill.outputs.parts import FinishedParts
from maskmill.outputs.spec import Index, OutputSpec

OWN_PREFIX = ".maskmill"  # Of all that maskmill keeps in a folder beside the output itself.
_PARTS = f"{OWN_PREFIX}-parts"
_CLAIM = f"{OWN_PREFIX}-claim"
_COPY = f"{OWN_PREFIX}-copy"
_REPLACED_INDEX = f"{OWN_PREFIX}-replaced"


def refuse_unfinished(path: str) -> None:
    """Refuse the output folder of a job that stopped, and say how to go on."""
    if _PARTS in storage.names_in(path):
        raise InputError(
            f"{path} is unfinished. Run the `maskmill-data` command that began it again, and it goes on "
            f"from its last finished part. To discard that work, delete {storage.join(path, _PARTS)}."
        )


@dataclass(frozen=True)
class OutputFolder:
    """One job's hold on a folder. It is small, as it travels to every worker."""

    spec: OutputSpec
    path: str
    overwrite: bool = False
    appends: bool = False  # Whether the files that are published already stay, under a new index.
    build_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    # Whether other jobs are stopped only when this one publishes. A graph that is built may never be run.
    takes_over_late: bool = False
    parent: "OutputFolder | None" = None  # A time window's job, with the claim and the workers' files.

    @property
    def parts(self) -> FinishedParts:
        return FinishedParts(self.published(_PARTS))

    @property
    def staging(self) -> str:
        return self.published(f"{OWN_PREFIX}/{self.build_id}")

    def staged(self, name: str) -> str:
        return storage.join(self.staging, name)

    def published(self, name: str) -> str:
        return storage.join(self.path, name)

    def read_worker_file(self, name: str) -> bytes:
        return storage.read_bytes((self.parent or self).staged(name))

    def _index_in(self, folder: str, name: str) -> Index | None:
        content = storage.read_in(folder, name)
        return None if content is None else self.spec.parse(content, storage.join(folder, name))

    def index(self) -> Index | None:
        """Return the published index, if there is one."""
        return self._index_in(self.path, self.spec.index)

    def is_published(self) -> bool:
        index = self.index()
        return index is not None and index.build_id == self.build_id

    def _published_names(self) -> set[str]:
        names = set()
        for name in storage.names_in(self.path):
            if name.startswith(OWN_PREFIX):
                continue
            if re.fullmatch(self.spec.subfolders, name, re.DOTALL) and storage.is_folder(
                self.published(name)
            ):
                names |= {
                    path.removeprefix(self.published(""))
                    for path in storage.files_under(self.published(name))
                }
            else:
                names.add(name)
        return names

    def _delete_published(self, names: set[str]) -> None:
        storage.delete([self.published(name) for name in names])
        folders = {str(folder) for name in names for folder in PurePosixPath(name).parents[:-1]}
        for folder in sorted(folders, reverse=True):
            storage.delete_if_empty(self.published(folder))

    def _staging_folders(self) -> list[str]:
        area = self.published(OWN_PREFIX)
        return [storage.join(area, build_id) for build_id in storage.names_in(area)]

    def _half_moved(self) -> set[str]:
        """Return the files that jobs killed while publishing may have left in the output folder."""
        names = (self.spec.index, _REPLACED_INDEX)
        indexes = [self._index_in(folder, name) for folder in self._staging_folders() for name in names]
        return {name for index in indexes if index for name in index.files()}

    def check(self) -> None:
        """Refuse a folder in which publishing would replace an output unasked, or a file of others."""
        others = self._published_names() - self._half_moved() - {self.spec.index}
        if old := self.index():
            others -= old.files().keys()
            if not (self.overwrite or self.appends or old.build_id == self.build_id):
                raise InputError(
                    f"{self.path} already holds {self.spec.noun}. "
                    "Choose another --output, or add --overwrite."
                )
        for name in sorted(others):
            if re.fullmatch(self.spec.names, name, re.DOTALL):
                raise InputError(
                    f"{self.published(name)} is in the way, and is not part of {self.spec.noun} that "
                    "maskmill wrote. Move it, or choose another --output."
                )

    def stage(self, worker_files: Mapping[str, bytes], origin: Origin | None = None) -> None:
        """Write this job's claim, which holds its origin, and its workers' files."""
        storage.write_bytes(self.staged(_CLAIM), json.dumps(origin and asdict(origin)).encode())
        for name, content in worker_files.items():
            storage.write_bytes(self.staged(name), content)

    def take_over(self) -> None:
        """Clear what other jobs left, which also stops any that still runs from publishing."""
        others = [folder for folder in self._staging_folders() if folder != self.staging]
        storage.delete([storage.join(folder, _CLAIM) for folder in others])
        has_begun_to_publish = storage.exists(self.staged(self.spec.index))
        if not has_begun_to_publish:
            old = self.index()
            self._delete_published(self._half_moved() - set(old.files() if old else ()))
        for folder in others:
            storage.delete_folder(folder)

    def _claimed_origin(self) -> Origin | None:
        """Return this job's origin. Raises `RunError` if the job has lost its claim."""
        claim = storage.read_in((self.parent or self).staging, _CLAIM)
        if claim is None:
            raise RunError(f"A later job has taken over {self.path}, so this one publishes nothing.")
        origin = json.loads(claim)
        return origin and Origin(**origin)

    def publish(self, index: Index) -> None:
        """Move the staged files of `index` into place. After a failure at any point, call it again."""
        index = replace(index, build_id=self.build_id, origin=self._claimed_origin())
        self.check()
        if self.takes_over_late:
            self.take_over()
        last = self.spec.index
        files = index.files().keys() - set(self.spec.worker_files)
        waiting = {path.removeprefix(self.staged("")) for path in storage.files_under(self.staging)}
        in_place = self._published_names() if last in waiting or self.appends else set()
        if lost := files - waiting - in_place:
            raise RunError(f"{self.staged(min(lost))} is gone. Can all the workers write to {self.path}?")
        storage.write_bytes(self.staged(last), index.to_json())
        if not self.is_published():  # Or a second attempt at this step, beside this one, was quicker.
            if not self.appends:
                self._withdraw_old_output(keep=index.files())
            self._move_up(sorted(files & waiting))
            for name in self.spec.worker_files:  # A retry still needs these, so they are copied.
                storage.write_bytes(self.staged(_COPY), self.read_worker_file(name))
                self._claimed_origin()
                storage.move([self.staged(_COPY)], [self.published(name)])
            self._move_up([last])
        self.discard()

    def finish_publishing(self) -> Index | None:
        """If this same job was stopped while it was publishing, finish that, and return the index."""
        with suppress(RunError):  # Some of its files are gone, and have to be made again.
            if index := self._index_in(self.staging, self.spec.index):
                self.publish(index)
                return index
        return None

    def _withdraw_old_output(self, keep: Iterable[str]) -> None:
        """Take the old index out of the folder, and delete those of its files that won't be replaced."""
        if self.index():
            storage.move([self.published(self.spec.index)], [self.staged(_REPLACED_INDEX)])
        if old := self._index_in(self.staging, _REPLACED_INDEX):
            self._delete_published(old.files().keys() - keep)

    def _move_up(self, names: list[str]) -> None:
        storage.move([self.staged(name) for name in names], [self.published(name) for name in names])

    def discard(self) -> None:
        """Remove this job's staging area, unless it has to tell the next job about half-moved files."""
        if storage.exists(self.staged(self.spec.index)) and not self.is_published():
            return
        storage.delete_folder(self.staging)
        area = self.published(OWN_PREFIX)
        if not storage.files_under(area):
            storage.delete_folder(area)
        if self.parent:
            storage.delete_if_empty(self.path)
