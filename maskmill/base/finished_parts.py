"""The parts that a long job has finished, kept so that the same command can go on after any failure."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import dump_json

_FOLDER = ".maskmill-parts"
_MARKER = "finished"
_PUBLISHER = "publisher"


def key_of(*values: Any) -> str:
    """Return a name for work that depends on these JSON values, and on nothing else."""
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


def refuse_unfinished(output: str) -> None:
    """Refuse the output folder of a job that stopped, and say how to go on."""
    if _FOLDER in storage.names_in(output):
        raise InputError(
            f"{output} is unfinished. Run the `maskmill-data` command that began it again, and it goes on "
            f"from its last finished part. To discard that work, delete {storage.join(output, _FOLDER)}."
        )


@dataclass(frozen=True)
class FinishedParts:
    """Each part has a folder that is named by its key. A marker, written last, has its result."""

    output: str

    @property
    def folder(self) -> str:
        return storage.join(self.output, _FOLDER)

    def folder_of(self, key: str) -> str:
        return storage.join(self.folder, key)

    def _checksums(self, key: str, names: Sequence[str]) -> list[str]:
        return list(storage.checksums([storage.join(self.folder_of(key), name) for name in names]).values())

    def mark_finished(self, key: str, names: Sequence[str], result: dict[str, Any]) -> None:
        """Record that a part's files are whole, with the counts that the job's index needs of it."""
        marker = {"names": names, "checksums": self._checksums(key, names), "result": result}
        storage.write_bytes(storage.join(self.folder_of(key), _MARKER), dump_json(marker))

    def result(self, key: str) -> dict[str, Any] | None:
        """Return a part's result, or None if the part is unfinished or has been damaged."""
        try:
            marker = json.loads(storage.read_bytes(storage.join(self.folder_of(key), _MARKER)))
            return marker["result"] if self._checksums(key, marker["names"]) == marker["checksums"] else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def results(self, keys: Sequence[str]) -> dict[str, dict[str, Any]]:
        """Return the results of those of the parts that are finished."""
        begun = set(storage.names_in(self.folder))
        return {key: result for key in keys if key in begun and (result := self.result(key))}

    def note_publisher(self, name: str) -> None:
        """Record which job is about to publish, in case it is killed before it has deleted the parts."""
        storage.write_bytes(storage.join(self.folder, _PUBLISHER), name.encode())

    def publisher(self) -> str:
        return (storage.read_in(self.folder, _PUBLISHER) or b"").decode(errors="replace")

    def delete(self) -> None:
        publisher = storage.join(self.folder, _PUBLISHER)
        storage.delete([path for path in storage.files_under(self.folder) if path != publisher])
        storage.delete_folder(self.folder)
