"""Reading a dataset with NumPy alone."""

import heapq
import os
from collections.abc import Iterator
from itertools import chain, islice

from maskmill.base.errors import InputError
from maskmill.dataset.example import decode_examples
from maskmill.dataset.manifest import MANIFEST, Manifest, read_manifest
from maskmill.dataset.schema import Shard
from maskmill.dataset.tfrecord import read_shard
from maskmill.sampling.rows import Batch, Rows


def _decode(records: list[bytes], manifest: Manifest, folder: str) -> Rows:
    try:
        return decode_examples(records, manifest.settings.sequence_length)
    except ValueError:
        raise InputError(
            f"The rows of {folder} don't have the sequence_length of its {MANIFEST}. Restore that file."
        ) from None


def _timed_records(folder: str, shards: list[Shard], compression: str) -> Iterator[tuple[float, bytes]]:
    """Yield each record with the time from 0 to 1 at which it is due, if all are spread evenly."""
    total = sum(shard.records for shard in shards)
    records = chain.from_iterable(read_shard(folder, shard, compression) for shard in shards)
    return (((number + 0.5) / total, record) for number, record in enumerate(records))


def read_rows(folder: str, manifest: Manifest, split: str, batch_size: int) -> Iterator[Rows]:
    if batch_size < 1:
        raise InputError(f"batch_size must be at least 1, but is {batch_size}.")
    compression = manifest.settings.compression
    builds = [_timed_records(folder, shards, compression) for shards in manifest.shards_by_build(split)]
    records = (record for _, record in heapq.merge(*builds))
    batches = iter(lambda: list(islice(records, batch_size)), [])
    return (_decode(batch, manifest, folder) for batch in batches)


def read_batches(dir: str | os.PathLike[str], split: str = "train", batch_size: int = 32) -> Iterator[Batch]:
    """Every record of a split once, in stored (already shuffled) order. The last batch may be smaller.

    Rows that were appended are spread evenly among the earlier ones.
    Needs neither TensorFlow nor Beam. Ids are int64, and has_next is float32.

        for (masked_sequence, segment_ids), (combined_label, has_next) in read_batches("data", "train", 32):
            original_ids, selected = combined_label[..., 0], combined_label[..., 1]
    """
    folder = os.fspath(dir)
    return (rows.as_batch() for rows in read_rows(folder, read_manifest(folder), split, batch_size))
