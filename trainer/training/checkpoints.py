"""Checkpoints: one safetensors file each, with the variables, the run's progress and a checksum.

Dropout, masks and the data position all follow from the step, so nothing else has to be stored.
"""

import json
import re
from typing import Any

import google_crc32c
import numpy as np
import safetensors.numpy

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.base.versions import check_format_version
from trainer.models.weights import Tensors, Weights

FORMAT_VERSION = 1
_NAME = re.compile(r"step-(\d+)\.safetensors")


def _name_of(step: int) -> str:
    return f"step-{step:09d}.safetensors"


def _checksum(tensors: Tensors, progress: str) -> str:
    crc = google_crc32c.value(progress.encode())
    for name in sorted(tensors):
        crc = google_crc32c.extend(crc, name.encode() + tensors[name].tobytes())
    return f"{crc:08x}"


def _read(path: str) -> tuple[Tensors, dict[str, str]] | None:
    """The tensors and the header, or None for a damaged file."""
    content = storage.read_bytes(path)
    try:
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])["__metadata__"]
        version = int(header["format_version"])
    except (ValueError, KeyError, TypeError):
        return None
    check_format_version(version, FORMAT_VERSION, path)
    try:
        tensors = safetensors.numpy.load(content)
        is_whole = header["crc32c"] == _checksum(tensors, header["progress"])
    except (safetensors.SafetensorError, KeyError):
        return None
    return (tensors, header) if is_whole else None


class Checkpoints:
    def __init__(self, folder: str, keep: int, run: str) -> None:
        """`run` tells this run's checkpoints from those of one with other settings."""
        self._folder, self._keep, self._run = folder, keep, run
        self._damaged: set[str] = set()

    def save(self, step: int, tensors: Tensors, progress: dict[str, Any]) -> None:
        # Counters are stored as int64, whichever backend counted.
        tensors = {name: t.astype(np.int64) if t.dtype.kind == "i" else t for name, t in tensors.items()}
        text, name = json.dumps(progress), _name_of(step)
        header = {"format_version": str(FORMAT_VERSION), "progress": text, "run": self._run}
        content = safetensors.numpy.save(tensors, header | {"crc32c": _checksum(tensors, text)})
        storage.write_bytes(storage.join(self._folder, name), content)
        self._damaged.discard(name)
        whole = [name for name in checkpoint_names(self._folder) if name not in self._damaged]
        storage.delete([storage.join(self._folder, name) for name in (*whole[: -self._keep], *self._damaged)])
        storage.delete_partials(self._folder)
        self._damaged.clear()

    def tensors_at(self, step: int) -> Tensors | None:
        path = storage.join(self._folder, _name_of(step))
        found = _read(path) if storage.exists(path) else None
        return found[0] if found else None

    def restore(self, variables: Weights) -> dict[str, Any] | None:
        """Load the newest whole checkpoint and give its progress, or None if there is no checkpoint."""
        for name in reversed(checkpoint_names(self._folder)):
            path = storage.join(self._folder, name)
            if (found := _read(path)) is None:
                log.warning(f"{path} is damaged. Falling back to the checkpoint before it.")
                self._damaged.add(name)
                continue
            tensors, header = found
            if header.get("run", self._run) != self._run:
                raise InputError(f"{path} is from another run. Remove it, or use a new --output.")
            for key, variable in variables.items():
                if key not in tensors or tensors[key].shape != tuple(variable.shape):
                    raise InputError(f"{path} is of another model: {key} doesn't fit. Use a new --output.")
                variable.assign(tensors[key].astype(variable.dtype, copy=False))
            return json.loads(header["progress"])
        if self._damaged:
            raise InputError(
                f"Every checkpoint in {self._folder} is damaged. Delete the folder to start afresh."
            )
        return None


def checkpoint_names(folder: str) -> list[str]:
    """Oldest first."""
    matches = filter(None, map(_NAME.fullmatch, storage.names_in(folder)))
    return [match[0] for match in sorted(matches, key=lambda match: int(match[1]))]
