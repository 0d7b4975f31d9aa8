"""Checkpoints: one safetensors file each, with the variables, the run's progress and a checksum.

Dropout, masks and the position in the data all follow from the step, so nothing else has to be stored.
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
_CHECKPOINT_NAME = re.compile(r"step-(\d{9,})\.safetensors")


def checkpoint_names(folder: str) -> list[str]:
    """Return the file names of the checkpoints in a folder, oldest first."""
    steps = {}
    for name in storage.names_in(folder):
        if match := _CHECKPOINT_NAME.fullmatch(name):
            steps[name] = int(match[1])
    return sorted(steps, key=lambda name: steps[name])


def _file_name(step: int) -> str:
    return f"step-{step:09d}.safetensors"


def _checksum(tensors: Tensors, progress_json: str) -> str:
    crc = google_crc32c.value(progress_json.encode())
    for name in sorted(tensors):
        crc = google_crc32c.extend(crc, name.encode() + tensors[name].tobytes())
    return f"{crc:08x}"


def _read(path: str) -> tuple[Tensors, dict[str, str]] | None:
    """Return a checkpoint's tensors and metadata, or None if the file is damaged."""
    content = storage.read_bytes(path)
    # The library reads metadata only from a local file. The file begins with the size of its JSON header.
    header_size = int.from_bytes(content[:8], "little")
    try:
        metadata = json.loads(content[8 : 8 + header_size])["__metadata__"]
        version = int(metadata["format_version"])
    except (ValueError, KeyError, TypeError):
        return None
    check_format_version(version, FORMAT_VERSION, path)
    try:
        tensors = safetensors.numpy.load(content)
        is_intact = metadata["crc32c"] == _checksum(tensors, metadata["progress"])
    except (safetensors.SafetensorError, KeyError):
        return None
    return (tensors, metadata) if is_intact else None


class Checkpoints:
    """A run's folder of checkpoints, in which the newest `keep` stay.

    Each checkpoint stores `run_id`, so that one that was copied in from another run is refused.
    """

    def __init__(self, folder: str, keep: int, run_id: str) -> None:
        self._folder = folder
        self._keep = keep
        self._run_id = run_id
        self._damaged: set[str] = set()

    def save(self, step: int, tensors: Tensors, progress: dict[str, Any]) -> None:
        """Write the checkpoint of a step, then delete the old and the damaged ones."""
        # Counters are stored as int64, whichever backend counted.
        tensors = {
            name: tensor.astype(np.int64) if tensor.dtype.kind == "i" else tensor
            for name, tensor in tensors.items()
        }
        progress_json = json.dumps(progress)
        metadata = {
            "format_version": str(FORMAT_VERSION),
            "progress": progress_json,
            "run": self._run_id,
            "crc32c": _checksum(tensors, progress_json),
        }
        storage.write_bytes(self._path(_file_name(step)), safetensors.numpy.save(tensors, metadata))
        self._damaged.discard(_file_name(step))
        self._delete_obsolete()

    def restore(self, variables: Weights) -> dict[str, Any] | None:
        """Load the newest intact checkpoint into `variables`. Returns its progress, or None for a new run."""
        for name in reversed(checkpoint_names(self._folder)):
            path = self._path(name)
            checkpoint = _read(path)
            if checkpoint is None:
                log.warning(f"{path} is damaged. Falling back to the checkpoint before it.")
                self._damaged.add(name)
                continue
            tensors, metadata = checkpoint
            if metadata.get("run", self._run_id) != self._run_id:
                raise InputError(f"{path} is from another run. Remove it, or use a new --output.")
            for key, variable in variables.items():
                if key not in tensors or tensors[key].shape != tuple(variable.shape):
                    raise InputError(f"{path} is of another model: {key} doesn't fit. Use a new --output.")
                variable.assign(tensors[key].astype(variable.dtype, copy=False))
            return json.loads(metadata["progress"])
        if self._damaged:
            raise InputError(
                f"Every checkpoint in {self._folder} is damaged. Delete the folder to start afresh."
            )
        return None

    def tensors_at(self, step: int) -> Tensors | None:
        """Return the tensors that were saved after a step, or None if they are missing or damaged."""
        path = self._path(_file_name(step))
        checkpoint = _read(path) if storage.exists(path) else None
        return checkpoint[0] if checkpoint else None

    def _path(self, name: str) -> str:
        return storage.join(self._folder, name)

    def _delete_obsolete(self) -> None:
        intact = [name for name in checkpoint_names(self._folder) if name not in self._damaged]
        too_old = intact[: -self._keep]
        storage.delete([self._path(name) for name in (*too_old, *self._damaged)])
        storage.delete_partials(self._folder)
        self._damaged.clear()
