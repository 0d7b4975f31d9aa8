"""Checking every file of a dataset against its manifest."""

from collections import deque
from collections.abc import Iterator

from maskmill.base import storage
from maskmill.base.terminal import progress_bar
from maskmill.dataset.manifest import TOKENIZER, Manifest
from maskmill.dataset.schema import Shard
from maskmill.dataset.tfrecord import DamagedShard, read_shard
from maskmill.labelling.corpus import LabelledManifest


def _shard_damage(folder: str, shard: Shard, compression: str) -> str | None:
    try:
        deque(read_shard(folder, shard, compression), maxlen=0)
    except DamagedShard as error:
        return error.args[1]
    return None if storage.sha256(storage.join(folder, shard.path)) == shard.sha256 else "its SHA-256 differs"


def find_damage(folder: str, manifest: Manifest | LabelledManifest) -> Iterator[str]:
    """Yields a line for each damaged file."""
    sums = {TOKENIZER: manifest.tokenizer_sha256}
    compression = "none"
    if isinstance(manifest, Manifest):
        sums |= {file.path: file.sha256 for file in (*manifest.dropped.files, *manifest.history)}
        compression = manifest.settings.compression
    for name, sha256 in sums.items():
        if not storage.exists(path := storage.join(folder, name)):
            yield f"{name}: missing"
        elif sha256 not in (None, storage.sha256(path)):
            yield f"{name}: its SHA-256 differs"
    shards = manifest.all_shards()
    for shard in progress_bar(iterable=shards, desc="Verify", unit="shard", leave=False, delay=1):
        if damage := _shard_damage(folder, shard, compression):
            yield f"{shard.path}: {damage}"
