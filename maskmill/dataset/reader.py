"""Reading a dataset with NumPy alone."""

import os
from collections.abc import Iterator
from itertools import chain, islice

from maskmill.base.errors import InputError
from maskmill.dataset.example import decode_examples
from maskmill.dataset.manifest import MANIFEST, Manifest, read_manifest
from maskmill.dataset.tfrecord import read_shard
from maskmill.sampling.rows import Batch, Rows


def _decode(records: list[bytes], manifest: Manifest, folder: str) -> Rows:
    try:
        return decode_examples(records, manifest.settings.sequence_length)
    except ValueError:
        raise InputError(
            f"The rows of {folder} don't have the sequence_length of its {MANIFEST}. Restore that file."
        ) from None


def read_rows(folder: str, manifest: Manifest, split: str, batch_size: int) -> Iterator[Rows]:
    if batch_size < 1:
        raise InputError(f"batch_size must be at least 1, but is {batch_size}.")
    settings = manifest.settings
    records = chain.from_iterable(read_shard(folder, s, settings.compression) for s in manifest.shards(split))
    batches = iter(lambda: list(islice(records, batch_size)), [])
    return (_decode(batch, manifest, folder) for batch in batches)


def read_batches(dir: str | os.PathLike[str], split: str = "train", batch_size: int = 32) -> Iterator[Batch]:
    """Every record of a split once, in stored (already shuffled) order. The last batch may be smaller.

    Needs neither TensorFlow nor Beam. Ids are int64, and has_next is float32.

        for (masked_sequence, segment_ids), (combined_label, has_next) in read_batches("data", "train", 32):
            original_ids, selected = combined_label[..., 0], combined_label[..., 1]
    """
    folder = os.fspath(dir)
    return (rows.as_batch() for rows in read_rows(folder, read_manifest(folder), split, batch_size))
