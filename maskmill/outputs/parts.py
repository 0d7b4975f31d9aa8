"""The parts that a long job has finished, kept so that the same command can go on after any failure."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from maskmill.base import storage
from maskmill.outputs.spec import Fingerprint

_MARKER = "finished"


@dataclass(frozen=True)
class FinishedParts:
    """Each part has a folder that is named by its key. A marker, written last, has its result."""

    folder: str

    def folder_of(self, key: str) -> str:
        return storage.join(self.folder, key)

    def mark_finished(self, key: str, files: Mapping[str, Fingerprint], result: Any) -> None:
        """Record that a part has written these files, by name, and its result, which is any JSON value."""
        marker = {"files": {name: asdict(file) for name, file in files.items()}, "result": result}
        with storage.create(storage.join(self.folder_of(key), _MARKER), flush=False) as file:
            file.write(json.dumps(marker).encode())

    def result(self, key: str, files_in: str | None = None) -> Any:
        """Return a part's result, or None if the part is unfinished or has been damaged.

        Its files are in the folder `files_in`, which is by default its own.
        """
        files_in = files_in or self.folder_of(key)
        try:
            marker = json.loads(storage.read_bytes(storage.join(self.folder_of(key), _MARKER)))
            is_whole = all(
                Fingerprint(**file).matches(storage.join(files_in, name))
                for name, file in marker["files"].items()
            )
            return marker["result"] if is_whole else None
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None

    def results(self, keys: Iterable[str]) -> dict[str, Any]:
        """Return the results of those of the parts that are finished."""
        begun = set(storage.names_in(self.folder))
        return {key: result for key in keys if key in begun and (result := self.result(key))}

    def any_finished(self) -> bool:
        return any(path.endswith(f"/{_MARKER}") for path in storage.files_under(self.folder))

    def delete(self) -> None:
        storage.delete_folder(self.folder)
