"""Putting an export into its output folder."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from maskmill.base import storage
from maskmill.outputs.lock import locked
from maskmill.outputs.origin import Origin, by_checksum
from maskmill.outputs.reruns import open_output
from maskmill.outputs.spec import Fingerprint, OutputSpec
from maskmill.tagging.export_index import INDEX, file_checksum, parse_index


@dataclass(frozen=True)
class _Index:
    """export.json. It ships, so it records nothing of its making: its origin is its own checksum."""

    content: bytes
    checksums: dict[str, str]
    origin: Origin
    build_id: str | None = None

    @staticmethod
    def parse(content: bytes, where: str) -> "_Index":
        return _Index(content, parse_index(content, where).checksums, Origin({"model": by_checksum(content)}))

    def files(self) -> dict[str, Fingerprint]:
        return {name: Fingerprint(checksum=checksum) for name, checksum in self.checksums.items()}

    def to_json(self) -> bytes:
        return self.content


_EXPORT = OutputSpec("an export", INDEX, _Index.parse, ".*", checksum=file_checksum)


@contextmanager
def export_folder(output: str, overwrite: bool) -> Iterator[str]:
    """Yield a new local folder to write an export into. On success, that is published in `output`.

    Whether an earlier export is the same one is known only when this one has been written.
    """
    output = storage.absolute(output)
    with locked(output):
        folder, _ = open_output(_EXPORT, output, Origin({}), overwrite=True)  # Refuses others' files at once.
        folder.take_over()
        try:
            folder.stage({})
            with tempfile.TemporaryDirectory(dir=None if storage.is_url(output) else folder.staging) as local:
                yield local
                index = _Index.parse(storage.read_bytes(os.path.join(local, INDEX)), INDEX)
                _, earlier = open_output(_EXPORT, output, index.origin, overwrite)
                if not earlier:
                    for name in index.files():
                        storage.put(os.path.join(local, name), folder.staged(name))
                    folder.publish(index)
        finally:
            folder.discard()
