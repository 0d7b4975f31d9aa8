"""Checkpoints: one safetensors file each, with the variables, the run's progress and a checksum.

Dropout, masks and the data position all follow from the step, so nothing else has to be stored.
"""

import json
import re
from collections.abc import Mapping
from typing import Any

import google_crc32c
import numpy as np
import safetensors.numpy
import tensorflow as tf

from pipeline.base import storage
from pipeline.base.errors import InputError
from pipeline.base.terminal import log
from pipeline.base.versions import check_format_version
from trainer import files

FORMAT_VERSION = 1
_NAME = re.compile(r"step-(\d+)\.safetensors")


def _checksum(tensors: Mapping[str, np.ndarray], progress: str) -> str:
    crc = google_crc32c.value(progress.encode())
    for name in sorted(tensors):
        crc = google_crc32c.extend(crc, name.encode() + tensors[name].tobytes())
    return f"{crc:08x}"


def _read(path: str) -> tuple[dict[str, np.ndarray], dict[str, Any]] | None:
    """None for a damaged file."""
    content = files.read(path)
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
    return (tensors, json.loads(header["progress"])) if is_whole else None


class Checkpoints:
    def __init__(self, folder: str, keep: int) -> None:
        self._folder, self._keep = folder, keep
        self._damaged: set[str] = set()

    def names(self) -> list[str]:
        """Oldest first."""
        matches = filter(None, map(_NAME.fullmatch, files.names_in(self._folder)))
        return [match[0] for match in sorted(matches, key=lambda match: int(match[1]))]

    def save(self, step: int, variables: Mapping[str, tf.Variable], progress: dict[str, Any]) -> None:
        tensors = {name: np.asarray(variable.numpy()) for name, variable in variables.items()}
        text, name = json.dumps(progress), f"step-{step:09d}.safetensors"
        header = {"format_version": str(FORMAT_VERSION), "progress": text, "crc32c": _checksum(tensors, text)}
        files.write(self._folder, name, safetensors.numpy.save(tensors, header))
        self._damaged.discard(name)
        whole = [name for name in self.names() if name not in self._damaged]
        unfinished = [
            n for n in files.names_in(self._folder) if n.startswith("step-") and n.endswith(files.PARTIAL)
        ]
        files.remove(self._folder, [*whole[: -self._keep], *self._damaged, *unfinished])
        self._damaged.clear()

    def restore(self, variables: Mapping[str, tf.Variable]) -> dict[str, Any] | None:
        """Load the newest whole checkpoint and give its progress, or None if there is no checkpoint."""
        for name in reversed(self.names()):
            path = storage.join(self._folder, name)
            if (found := _read(path)) is None:
                log.warning(f"{path} is damaged. Falling back to the checkpoint before it.")
                self._damaged.add(name)
                continue
            tensors, progress = found
            for key, variable in variables.items():
                if key not in tensors or tensors[key].shape != tuple(variable.shape):
                    raise InputError(f"{path} is of another model: {key} doesn't fit. Use a new --output.")
                variable.assign(tensors[key])
            return progress
        if self._damaged:
            raise InputError(
                f"Every checkpoint in {self._folder} is damaged. Delete the folder to start afresh."
            )
        return None
