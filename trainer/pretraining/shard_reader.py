"""Reading a stored dataset with tf.data."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import tensorflow as tf

from maskmill.base import storage
from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.dataset.example import feature_shapes
from maskmill.dataset.manifest import TOKENIZER, Manifest, Shard, read_manifest
from maskmill.dataset.series import finished_time_windows, read_series
from maskmill.dataset.tfrecord import DamagedShard
from maskmill.sampling.vocabulary import SpecialTokens
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.pretraining.mixing import mixed
from trainer.pretraining.row_order import RowOrder
from trainer.training.feeding import without_autotuning
from trainer.types import Batch, Tensor

_SHARDS_PER_GROUP = 4  # These are read at the same time.
_SHUFFLE_TOKENS = 1 << 21  # Shards are shuffled already; this only varies the batches between epochs.
_READ_BUFFER_BYTES = 4 << 20
_LEAST_BUFFER_BYTES = 1 << 18


def with_sequence_ids(batch: Batch, special: SpecialTokens) -> Batch:
    """Add `sequence_ids`, which number the packed documents of each row from 1. Padding gets 0."""
    is_document_start = tf.cast(batch["original"] == special.cls, tf.int32)
    sequence_ids = tf.cumsum(is_document_start, axis=1)
    return batch | {"sequence_ids": tf.where(batch["original"] == special.pad, 0, sequence_ids)}


def _fingerprint(manifest: Manifest) -> str:
    checksums = "".join(shard.sha256 for shard in manifest.splits.get("train", []) if shard.records)
    digest = hashlib.sha256(checksums.encode()).hexdigest()[:12]
    return f"{manifest.records('train')} rows with checksum {digest}"


def _order_of(builds: Sequence[Sequence[Shard]]) -> RowOrder:
    return RowOrder([sum(shard.records for shard in shards) for shards in builds], are_sizes=True)


class ShardReader:
    """One dataset, or a stream's output, which holds a dataset for each time window.

    `windows` names the time windows to read. By default they are all that are finished. `begun_with` has
    the fingerprints of a resumed run's data. If one is of this dataset before an append, only the rows
    that it had then are read.
    """

    def __init__(self, folder: str, windows: Sequence[str] | None = None, begun_with: str = "") -> None:
        if folder.startswith("s3://"):
            raise InputError(f"TensorFlow can't read {folder}. Copy the dataset to a local or gs:// path.")
        self.folder = folder
        self.windows = list(windows or finished_time_windows(folder))
        self.manifest = read_series(folder, self.windows) if self.windows else read_manifest(folder)
        self.settings = self.manifest.settings
        earlier = map(self.manifest.as_of, range(len(self.manifest.builds), 0, -1))
        begun = next((each for each in earlier if _fingerprint(each) in begun_with.split("; ")), None)
        if begun and begun.builds != self.manifest.builds:
            log.info(f"{folder} has been appended to, and this run keeps to the rows that it began with.")
            self.manifest = begun

    @cached_property
    def tokenizer(self) -> Tokenizer:
        folder = storage.join(self.folder, *self.windows[:1])
        definition = storage.read_in(folder, TOKENIZER)
        if definition is None:
            raise DamagedShard(storage.join(folder, TOKENIZER), "missing")
        return Tokenizer(definition, self.folder)

    def fingerprint(self) -> str:
        """Return a description of the training rows that stays the same when the dataset is moved."""
        return _fingerprint(self.manifest)

    def _path(self, shard: Shard) -> str:
        return storage.join(self.folder, shard.path)

    def check_files(self, split: str) -> None:
        """Raise `DamagedShard` if a shard of the split is missing or has the wrong size."""
        for shard in self.manifest.shards(split):
            path = self._path(shard)
            if not storage.exists(path):
                raise DamagedShard(path, "missing")
            size = storage.size(path)
            if size != shard.bytes:
                raise DamagedShard(path, f"{size:,} bytes where the manifest has {shard.bytes:,}")

    def _is_intact(self, shard: Shard) -> bool:
        path = self._path(shard)
        return storage.exists(path) and hashlib.sha256(storage.read_bytes(path)).hexdigest() == shard.sha256

    @contextmanager
    def explain_damage(self) -> Iterator[None]:
        """Turn TensorFlow's error for a corrupt record, which names no file, into a `DamagedShard`."""
        try:
            yield
        except (tf.errors.DataLossError, tf.errors.NotFoundError):
            for shards in self.manifest.splits.values():
                for shard in shards:
                    if not self._is_intact(shard):
                        raise DamagedShard(self._path(shard), "missing or damaged") from None
            raise

    def _interleave(self, paths: Tensor, share: float) -> tf.data.Dataset:
        """Return the serialized records of these shards, interleaved in a fixed order.

        Their build has this `share` of the rows, and of the buffers, as all builds are read at once.
        """
        buffer_bytes = max(_LEAST_BUFFER_BYTES, int(share * _READ_BUFFER_BYTES))
        compression = "GZIP" if self.settings.compression == "gzip" else ""
        # Handing records from thread to thread costs more than reading them, so they travel in blocks.
        blocks = tf.data.Dataset.from_tensor_slices(paths).interleave(
            lambda path: tf.data.TFRecordDataset(path, compression, buffer_bytes).batch(16),
            cycle_length=_SHARDS_PER_GROUP,
            num_parallel_calls=_SHARDS_PER_GROUP,
            deterministic=True,
        )
        return blocks.unbatch()

    def once(self, split: str) -> tf.data.Dataset:
        """Return each serialized record of a split once. Appended rows are spread among the others."""
        builds = self.manifest.shards_by_build(split)
        order = _order_of(builds)
        streams = [
            self._interleave(list(map(self._path, shards)), share)
            for shards, share in zip(builds, order.shares, strict=True)
        ]
        return mixed(streams, order).apply(
            tf.data.experimental.assert_cardinality(self.manifest.records(split))
        )

    def endless(self, seed: int, skip: int) -> tf.data.Dataset:
        """Return the serialized training records, epoch after epoch, without the first `skip`."""
        builds = self.manifest.shards_by_build("train")
        order = _order_of(builds)
        starts = zip(builds, order.shares, order.rows_taken(skip).tolist(), strict=True)
        return mixed(
            [self._endless_build(shards, share, seed, rows) for shards, share, rows in starts], order, skip
        )

    def _endless_build(self, shards: Sequence[Shard], share: float, seed: int, skip: int) -> tf.data.Dataset:
        """As `endless`, for the shards of one build.

        Each epoch splits the shards into new groups, which are numbered on from epoch to epoch. A group is
        shuffled by its own seed, so that resuming has to read only the group in which the run stopped.
        """
        paths = tf.constant([self._path(shard) for shard in shards])
        groups_per_epoch = ceil_div(len(shards), _SHARDS_PER_GROUP)
        records_per_block = max(1, int(share * _SHUFFLE_TOKENS) // self.settings.sequence_length)

        def permutation(size: Tensor, major_key: Tensor, minor_key: Tensor) -> Tensor:
            seeds = tf.stack([major_key * 2**31 + seed, minor_key])
            return tf.argsort(tf.random.stateless_uniform([size], seeds, alg="philox"), stable=True)

        def shard_indices(group: Tensor) -> Tensor:
            epoch_order = permutation(len(shards), group // groups_per_epoch, -1)
            return epoch_order[group % groups_per_epoch :: groups_per_epoch]

        def count_records(group: int) -> int:
            with tf.device("CPU"):
                indices = shard_indices(tf.constant(group, tf.int64)).numpy()
            return sum(shards[index].records for index in indices)

        def read_group(group: Tensor) -> tf.data.Dataset:
            def shuffle(block_index: Tensor, block: Tensor) -> Tensor:
                return tf.gather(block, permutation(tf.size(block), group, block_index))

            blocks = self._interleave(tf.gather(paths, shard_indices(group)), share).batch(records_per_block)
            return blocks.enumerate().map(shuffle).prefetch(1).unbatch()

        epoch, skip = divmod(skip, sum(shard.records for shard in shards))
        group = epoch * groups_per_epoch
        while skip >= (group_records := count_records(group)):
            skip -= group_records
            group += 1
        return tf.data.Dataset.counter(group).flat_map(read_group).skip(skip)

    def parse(self, serialized: Tensor) -> Batch:
        """Return the features of a batch of serialized records, under their stored names."""
        shapes = feature_shapes(self.settings.sequence_length)
        features = {name: tf.io.FixedLenFeature(shape, dtype) for name, (shape, dtype) in shapes.items()}
        return tf.io.parse_example(serialized, features)

    def for_model(self, serialized: Tensor) -> Batch:
        """Return the features that the loss uses, in types that every accelerator has."""
        features = self.parse(serialized)
        original, selected = tf.unstack(tf.cast(features["combined_label"], tf.int32), axis=-1)
        return {
            "masked": tf.cast(features["masked_sequence"], tf.int32),
            "segments": tf.cast(features["segment_ids"], tf.int32),
            "original": original,
            "selected": tf.cast(selected, tf.float32),
            "has_next": features["has_next"][:, 0],
        }

    def scoring_batches(
        self, split: str, limit: int, batch_size: int, first_row: int, row_count: int
    ) -> tf.data.Dataset:
        """Return one host's rows of each batch of the first `limit` records.

        The last batch is padded with repeated rows, whose `weight` is 0.
        """

        def prepare(serialized: Tensor) -> Batch:
            rows = tf.range(first_row, first_row + row_count)
            real_rows = tf.shape(serialized)[0]
            batch = self.for_model(tf.ensure_shape(tf.gather(serialized, rows % real_rows), [row_count]))
            if self.settings.isolate:
                batch = with_sequence_ids(batch, self.manifest.special_tokens)
            return batch | {"weight": tf.ensure_shape(tf.cast(rows < real_rows, tf.float32), [row_count])}

        batches = self.once(split).take(limit).batch(batch_size)
        return without_autotuning(batches.map(prepare, tf.data.AUTOTUNE, deterministic=True))


def load_dataset(dir: str | os.PathLike[str], split: str = "train", batch_size: int = 32) -> tf.data.Dataset:
    """Return every record of a split once, as `((masked_sequence, segment_ids), (combined_label, has_next))`.

    The rows were shuffled when the dataset was built. The last batch may be smaller.

        model.fit(load_dataset("data", "train", 32), validation_data=load_dataset("data", "validation", 32))
    """
    if batch_size < 1:
        raise InputError(f"batch_size must be at least 1, but is {batch_size}.")
    reader = ShardReader(os.fspath(dir))
    reader.check_files(split)

    def as_inputs_and_labels(serialized: Tensor) -> tuple[tuple[Tensor, Tensor], ...]:
        features = reader.parse(serialized)
        inputs = features["masked_sequence"], features["segment_ids"]
        labels = features["combined_label"], features["has_next"]
        return inputs, labels

    batches = reader.once(split).batch(batch_size)
    return batches.map(as_inputs_and_labels, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)
