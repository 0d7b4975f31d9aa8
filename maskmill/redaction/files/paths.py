"""Where each input file goes in the output."""

import posixpath
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.redaction.masking import Masker
from maskmill.redaction.replacing import Placeholders, apply_edits, make_edits
from maskmill.redaction.values import Value

_EXTENSION = re.compile(r"(?i)(\.(te?xt|md|log|jsonl?|ndjson|[ct]sv|parquet|html?|eml|mbox|gz|bz2|xz|zst))*$")


def _as_path(path: str) -> str:
    """Returns a local path as it is, and `gs://bucket/key` as `/gs/bucket/key`."""
    return "/" + path.replace("://", "/", 1) if storage.is_url(path) else path


def _folder_of(given: str, files: Collection[str]) -> str:
    """Returns the folder that one --input names: itself, its file's, or the one above its first wildcard."""
    path = storage.absolute(given)
    if path in files:
        return posixpath.dirname(_as_path(path))
    if storage.is_folder(path):
        return _as_path(path).rstrip("/") or "/"
    return posixpath.dirname(re.split(r"[*?[]", _as_path(path))[0])


def refuse_overlap(files: Collection[str], output: str) -> None:
    """Refuse an output folder that holds, or is, any of the input files."""
    folder = storage.join(storage.real_path(output), "")
    if any(storage.join(storage.real_path(file), "").startswith(folder) for file in files):
        raise InputError(
            f"--output {output} holds some of the input, which is never written over. Choose another."
        )


@dataclass(frozen=True)
class OutputNames:
    """Each file has its path below the folder that all the inputs share."""

    root: str
    masked: dict[str, str]  # The new names of those in which a pattern has a match.

    @staticmethod
    def plan(inputs: Sequence[str], files: Collection[str], masker: Masker) -> "OutputNames":
        """Returns the names. Placeholders are numbered over all the files, so that names stay distinct."""
        folders = [_folder_of(given, files) for given in inputs]
        unmasked = OutputNames(
            posixpath.commonpath([*folders, *map(posixpath.dirname, map(_as_path, files))]), {}
        )
        placeholders = Placeholders()

        def masked_part(part: str) -> str:
            stem = _EXTENSION.sub("", part)
            (evidence,) = masker.examine([[Value(stem, "", "path")]])
            (masks,) = masker.masks(evidence, 1)
            return apply_edits(part, make_edits(stem, masks, placeholders))

        masked = {}
        for file in sorted(files):
            name = unmasked.of(file)
            if (new_name := "/".join(map(masked_part, name.split("/")))) != name:
                masked[file] = new_name
        return OutputNames(unmasked.root, masked)

    def of(self, file: str) -> str:
        return self.masked.get(file) or posixpath.relpath(_as_path(file), self.root)
