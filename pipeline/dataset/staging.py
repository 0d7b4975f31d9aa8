"""Publishing a dataset so that its folder always holds a whole one or none.

A build writes under `DIR/.maskmill/<build id>/` and moves its files up at the end, the manifest last.
A manifest in the staging area names the files that a killed build may have left in DIR, so maskmill
never has to guess which files are its own.
"""

import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from pipeline.base import storage
from pipeline.base.errors import InputError, LostJob, RunError
from pipeline.dataset.manifest import DROPPED_FOLDER, MANIFEST, TOKENIZER, Manifest

_AREA = ".maskmill"
_CLAIM = "claim"
_COPY = "copy"
_REPLACED = f"replaced-{MANIFEST}"
_DATASET_FILE = re.compile(
    rf"{TOKENIZER}|((train|validation)-|{DROPPED_FOLDER}/)\d{{5,}}-of-\d{{5,}}\.(tfrecord|jsonl)"
)


def _manifest_at(path: str) -> Manifest | None:
    content = storage.read_in(*path.rsplit("/", 1))
    return None if content is None else Manifest.from_json(content, path)


@dataclass(frozen=True)
class Staging:
    output: str
    overwrite: bool
    build_id: str = field(default_factory=lambda: uuid.uuid4().hex)
    parent: "Staging | None" = (
        None  # Of a window's dataset: the build that holds the claim and the tokenizer.
    )

    def of_window(self, name: str) -> "Staging":
        """Where a window's dataset goes. The global window has no name, and is the build itself."""
        return replace(self, output=storage.join(self.output, name), parent=self) if name else self

    def read_worker_file(self, name: str) -> bytes:
        return storage.read_bytes((self.parent or self).staged(name))

    @property
    def folder(self) -> str:
        return storage.join(self.output, _AREA, self.build_id)

    def staged(self, name: str) -> str:
        return storage.join(self.folder, name)

    def _published(self, name: str) -> str:
        return storage.join(self.output, name)

    def _published_names(self) -> set[str]:
        dropped = storage.names_in(self._published(DROPPED_FOLDER))
        return {*storage.names_in(self.output), *(f"{DROPPED_FOLDER}/{name}" for name in dropped)}

    def _delete_published(self, names: Iterable[str]) -> None:
        storage.delete([self._published(name) for name in names])
        storage.delete_if_empty(self._published(DROPPED_FOLDER))

    def _old_dataset(self) -> Manifest | None:
        old = _manifest_at(self._published(MANIFEST))
        if old and not self.overwrite:
            raise InputError(
                f"{self.output} already holds a dataset. Choose another --output, or add --overwrite."
            )
        return old

    def _half_moved(self) -> list[str]:
        """The files that builds killed while publishing may have left in the output folder."""
        paths = [path for path in storage.files_under(self._published(_AREA)) if path.endswith(MANIFEST)]
        return [name for path in paths if (manifest := _manifest_at(path)) for name in manifest.files()]

    def check(self) -> None:
        """Refuse a folder in which publishing would harm something. Changes nothing."""
        old = self._old_dataset()
        ours = set(old.files() if old else self._half_moved())
        for name in sorted(self._published_names() - ours):
            if _DATASET_FILE.fullmatch(name):
                raise InputError(
                    f"{self._published(name)} is in the way, and is not part of a dataset that maskmill "
                    "wrote. Move it, or choose another --output."
                )

    def claim(self, worker_files: Mapping[str, bytes]) -> None:
        """Clear what earlier builds left, which also stops any that still runs from publishing."""
        self.check()
        area = self._published(_AREA)
        storage.delete([path for path in storage.files_under(area) if path.endswith(_CLAIM)])
        if not storage.exists(self._published(MANIFEST)):
            self._delete_published(self._half_moved())
        storage.delete_folder(area)
        storage.write_bytes(self.staged(_CLAIM), self.build_id.encode())
        for name, content in worker_files.items():
            storage.write_bytes(self.staged(name), content)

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
            raise RunError(f"A later build has taken over {self.output}, so this one publishes nothing.")

    def is_published(self) -> bool:
        manifest = _manifest_at(self._published(MANIFEST))
        return manifest is not None and manifest.build_id == self.build_id

    def publish(self, manifest: Manifest) -> None:
        """Safe to call again after it failed at any point, as a runner's retry does."""
        self._check_claim()
        waiting = {path.removeprefix(self.staged("")) for path in storage.files_under(self.folder)}
        moved = self._published_names() if MANIFEST in waiting else set()
        if lost := set(manifest.files()) - waiting - moved - {TOKENIZER}:
            raise RunError(f"{self.staged(min(lost))} is gone. Can all the workers write to {self.output}?")
        target = self._published(MANIFEST)
        storage.write_bytes(self.staged(MANIFEST), replace(manifest, build_id=self.build_id).to_json())
        if self.is_published():  # A second attempt at this step, running beside this one, was quicker.
            self.discard()
            return
        if self._old_dataset():
            storage.move([target], [self.staged(_REPLACED)])
        if old := _manifest_at(self.staged(_REPLACED)):
            self._delete_published({*old.files()} - {*manifest.files()})
        names = [name for name in manifest.files() if name in waiting and name != TOKENIZER]
        storage.move([self.staged(name) for name in names], [self._published(name) for name in names])
        # A retry still needs the staged tokenizer, so that is a copy.
        storage.write_bytes(self.staged(_COPY), self.read_worker_file(TOKENIZER))
        self._check_claim()
        storage.move([self.staged(_COPY)], [self._published(TOKENIZER)])
        storage.move([self.staged(MANIFEST)], [target])
        self.discard()

    def discard(self) -> None:
        """Remove this build's staging area, unless it has to tell the next build about half-moved files."""
        if storage.exists(self.staged(MANIFEST)) and not storage.exists(self._published(MANIFEST)):
            return
        storage.delete_folder(self.folder)
        area = self._published(_AREA)
        if not storage.files_under(area):
            storage.delete_folder(area)
        if self.parent:
            storage.delete_if_empty(self.output)
