"""The datasets that `MakeRecords` writes for the time windows of a stream, read as one."""

import re
from collections.abc import Sequence
from dataclasses import replace

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.dataset.manifest import MANIFEST, SPLITS, Manifest, read_manifest

_WINDOW = re.compile(r"\d{4}-\d\d-\d\dT[\d.-]+")
_SHARED = ("sequence_length", "compression", "isolate", "no_next_sentence", "masking", "mask_rate")


def finished_time_windows(folder: str) -> list[str]:
    """Oldest first. A folder that is a dataset itself has none."""
    names = storage.names_in(folder)
    windows = [] if MANIFEST in names else filter(_WINDOW.fullmatch, names)
    return [name for name in windows if storage.exists(storage.join(folder, name, MANIFEST))]


def read_series(folder: str, windows: Sequence[str]) -> Manifest:
    """The first window's manifest, with the shards and the counts of all."""
    paths = [storage.join(folder, name) for name in windows]
    if gone := next((path for path in paths if not storage.exists(path)), None):
        raise InputError(f"The run began with {gone}, which is gone. Restore it, or use a new --output.")
    manifests = list(map(read_manifest, paths))
    first = manifests[0]
    for path, manifest in zip(paths, manifests, strict=True):
        differing = [n for n in _SHARED if getattr(manifest.settings, n) != getattr(first.settings, n)]
        if differing := differing + ["tokenizer"] * (manifest.tokenizer_sha256 != first.tokenizer_sha256):
            raise InputError(f"{paths[0]} and {path} differ in their {differing[0]}. Move one of them away.")
    splits = {
        split: [
            replace(shard, path=f"{name}/{shard.path}")
            for name, manifest in zip(windows, manifests, strict=True)
            for shard in manifest.splits.get(split, [])
        ]
        for split in SPLITS
    }
    counts = {
        name: sum(manifest.stats.get(name, 0) for manifest in manifests)
        for name, value in first.stats.items()
        if isinstance(value, int)
    }
    return replace(first, splits=splits, stats=first.stats | counts)
