"""Publishing a job's output so that its folder always holds a whole one or none.

A job writes under `DIR/.maskmill/<build id>/` and moves its files up at the end, and last the index that
lists them. An index in the staging area names the files that a killed job may have left in DIR, so maskmill
never has to guess which files are its own.
"""

import re
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError, LostJob, RunError

_AREA = ".maskmill"
_CLAIM = "claim"
_COPY = "copy"

Index = Any
"""A dataclass with a `build_id`, and the methods `files` and `to_json`."""


@dataclass(frozen=True)
class Product:
    """What a kind of job leaves in its folder."""

    noun: str
    index: str  # The file's name.
    parse: Callable[[bytes, str], Index]
    names: str  # A pattern that its other files match.
    subfolders: tuple[str, ...] = ()
    worker_files: tuple[str, ...] = ()  # Those that are published too.


@dataclass(frozen=True)
class Staging:
    product: Product
    output: str
    overwrite: bool
    appends: bool = False  # Whether the files that are published already stay, under a new index.
    # Whether other jobs are stopped only when this one publishes. A graph that is built may never be run.
    takes_over_late: bool = False
    build_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    parent: "Staging | None" = None  # For a window: the job, which holds the claim and the workers' files.

    def of_window(self, name: str) -> "Staging":
        """Returns where a window's output goes. The global window has no name, and is the job itself.

        If earlier jobs have published the window, as one that was drained does, this job's share of it
        goes beside theirs, to NAME.2 and so on.
        """
        if not name:
            return self
        earlier = [] if self.overwrite else self.earlier_outputs(name)
        name = f"{name}.{len(earlier) + 1}" if earlier else name
        return replace(self, output=storage.join(self.output, name), parent=self)

    def earlier_outputs(self, window: str) -> list[Index]:
        """Returns the indexes that other jobs have published for a window, in order."""
        indexes: list[Index] = []
        while True:
            name = f"{window}.{len(indexes) + 1}" if indexes else window
            index = self._index_at(storage.join(self.output, name, self.product.index))
            if index is None or index.build_id == self.build_id:
                return indexes
            indexes.append(index)

    @property
    def folder(self) -> str:
        return storage.join(self.output, _AREA, self.build_id)

    def staged(self, name: str) -> str:
        return storage.join(self.folder, name)

    def read_worker_file(self, name: str) -> bytes:
        return storage.read_bytes((self.parent or self).staged(name))

    def _published(self, name: str) -> str:
        return storage.join(self.output, name)

    def _index_at(self, path: str) -> Index | None:
        content = storage.read_in(*path.rsplit("/", 1))
        return None if content is None else self.product.parse(content, path)

    def published_index(self) -> Index | None:
        return self._index_at(self._published(self.product.index))

    def has_index(self) -> bool:
        return storage.exists(self._published(self.product.index))

    def _published_names(self) -> set[str]:
        deeper = (
            f"{f}/{name}" for f in self.product.subfolders for name in storage.names_in(self._published(f))
        )
        return {*storage.names_in(self.output), *deeper}

    def _delete_published(self, names: Iterable[str]) -> None:
        storage.delete([self._published(name) for name in names])
        for folder in self.product.subfolders:
            storage.delete_if_empty(self._published(folder))

    def _old_index(self) -> Index | None:
        old = self.published_index()
        if old and not (self.overwrite or self.appends):
            raise InputError(
                f"{self.output} already holds {self.product.noun}. "
                "Choose another --output, or add --overwrite."
            )
        return old

    def _half_moved(self) -> list[str]:
        """The files that jobs killed while publishing may have left in the output folder."""
        paths = [
            path for path in storage.files_under(self._published(_AREA)) if path.endswith(self.product.index)
        ]
        return [name for path in paths if (index := self._index_at(path)) for name in index.files()]

    def check(self) -> None:
        """Refuse a folder in which publishing would harm something. Changes nothing."""
        old = self._old_index()
        ours = {*self._half_moved(), *(old.files() if old else ())}
        for name in sorted(self._published_names() - ours):
            if re.fullmatch(self.product.names, name):
                raise InputError(
                    f"{self._published(name)} is in the way, and is not part of {self.product.noun} that "
                    "maskmill wrote. Move it, or choose another --output."
                )

    def stage(self, worker_files: Mapping[str, bytes]) -> None:
        """Write this job's claim and its workers' files. Any other job is left as it is."""
        storage.write_bytes(self.staged(_CLAIM), self.build_id.encode())
        for name, content in worker_files.items():
            storage.write_bytes(self.staged(name), content)

    def take_over(self) -> None:
        """Clear what other jobs left, which also stops any that still runs from publishing."""
        self.check()
        area = self._published(_AREA)
        others = [self._published(f"{_AREA}/{id}") for id in storage.names_in(area) if id != self.build_id]
        storage.delete([storage.join(folder, _CLAIM) for folder in others])
        if not storage.exists(self.staged(self.product.index)):  # Or they may be this job's own files.
            old = self.published_index()
            self._delete_published(set(self._half_moved()) - set(old.files() if old else ()))
        for folder in others:
            storage.delete_folder(folder)

    def claim(self, worker_files: Mapping[str, bytes]) -> None:
        self.take_over()
        self.stage(worker_files)

    def clear_area(self) -> None:
        """Delete what every job has staged in this output folder."""
        storage.delete_folder(self._published(_AREA))

    @contextmanager
    def claimed(self, worker_files: Mapping[str, bytes]) -> Iterator[None]:
        """Leaves no staged file behind, unless the job may still need them."""
        try:
            self.claim(worker_files)
            yield
        except BaseException as error:
            if not isinstance(error, LostJob):
                with suppress(RunError, OSError):  # The first failure is the one to tell of.
                    self.discard()
            raise

    def _check_claim(self) -> None:
        if not storage.exists((self.parent or self).staged(_CLAIM)):
            raise RunError(f"A later job has taken over {self.output}, so this one publishes nothing.")

    def is_published(self) -> bool:
        index = self.published_index()
        return index is not None and index.build_id == self.build_id

    def publish(self, index: Index) -> None:
        """Safe to call again after it failed at any point, as a runner's retry does."""
        self._check_claim()
        if self.takes_over_late:
            self.take_over()
        last = self.product.index
        files = set(index.files()) - set(self.product.worker_files)
        waiting = {path.removeprefix(self.staged("")) for path in storage.files_under(self.folder)}
        in_place = self._published_names() if last in waiting or self.appends else set()
        if lost := files - waiting - in_place:
            raise RunError(f"{self.staged(min(lost))} is gone. Can all the workers write to {self.output}?")
        storage.write_bytes(self.staged(last), replace(index, build_id=self.build_id).to_json())
        if self.is_published():  # A second attempt at this step, running beside this one, was quicker.
            storage.delete([self.staged(last)])
            self.discard()
            return
        if not self.appends:
            self._withdraw_old_output(keep=index.files())
        self._move_up(sorted(files & waiting))
        for name in self.product.worker_files:  # A retry still needs these, so they are copied.
            storage.write_bytes(self.staged(_COPY), self.read_worker_file(name))
            self._check_claim()
            storage.move([self.staged(_COPY)], [self._published(name)])
        self._move_up([last])
        self.discard()

    def _withdraw_old_output(self, keep: Iterable[str]) -> None:
        """Take the old index out of the folder, and delete those of its files that won't be replaced."""
        withdrawn = self.staged(f"replaced-{self.product.index}")
        if self._old_index():
            storage.move([self._published(self.product.index)], [withdrawn])
        if old := self._index_at(withdrawn):
            self._delete_published(set(old.files()) - set(keep))

    def _move_up(self, names: list[str]) -> None:
        storage.move([self.staged(name) for name in names], [self._published(name) for name in names])

    def discard(self) -> None:
        """Remove this job's staging area, unless it has to tell the next job about half-moved files."""
        if storage.exists(self.staged(self.product.index)) and (self.appends or not self.has_index()):
            return
        storage.delete_folder(self.folder)
        area = self._published(_AREA)
        if not storage.files_under(area):
            storage.delete_folder(area)
        if self.parent:
            storage.delete_if_empty(self.output)
