"""A stored dataset as tf.data."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

import tensorflow as tf

from maskmill.base import storage
from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.dataset.example import feature_shapes
from maskmill.dataset.manifest import TOKENIZER, Shard, read_manifest
from maskmill.dataset.series import finished_windows, read_series
from maskmill.dataset.tfrecord import DamagedShard
from maskmill.sampling.vocabulary import SpecialTokens
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.types import Batch, Tensor

_SHARDS_AT_ONCE = 4
_SHUFFLED_TOKENS = 1 << 21  # Shards are shuffled already; this only varies the batches between epochs.
_READ_BUFFER = 4 << 20


def with_documents(batch: Batch, special: SpecialTokens) -> Batch:
    """Numbers the documents of each row, each of which opens with a [CLS]. Padding gets 0."""
    opened = tf.cumsum(tf.cast(batch["original"] == special.cls, tf.int32), axis=1)
    return batch | {"documents": tf.where(batch["original"] == special.pad, 0, opened)}


class ShardReader:
    def __init__(self, folder: str, windows: Sequence[str] | None = None) -> None:
        """`folder` is a dataset, or holds one for each of `windows`: by default, all that are finished."""
        if folder.startswith("s3://"):
            raise InputError(f"TensorFlow can't read {folder}. Copy the dataset to a local or gs:// path.")
        self.folder, self.windows = folder, list(windows or finished_windows(folder))
        self.manifest = read_series(folder, self.windows) if self.windows else read_manifest(folder)
        self.settings = self.manifest.settings

    @cached_property
    def tokenizer(self) -> Tokenizer:
        folder = storage.join(self.folder, *self.windows[:1])
        if (definition := storage.read_in(folder, TOKENIZER)) is None:
            raise DamagedShard(storage.join(folder, TOKENIZER), "missing")
        return Tokenizer(definition, self.folder)

    def fingerprint(self) -> str:
        checksums = "".join(shard.sha256 for shard in self.manifest.shards("train"))
        digest = hashlib.sha256(checksums.encode()).hexdigest()[:12]
        return f"{self.manifest.records('train')} rows with checksum {digest}"

    def _paths(self, shards: Sequence[Shard]) -> list[str]:
        return [storage.join(self.folder, shard.path) for shard in shards]

    def check_files(self, split: str) -> None:
        shards = self.manifest.shards(split)
        for path, shard in zip(self._paths(shards), shards, strict=True):
            if not storage.exists(path):
                raise DamagedShard(path, "missing")
            if (size := storage.size(path)) != shard.bytes:
                raise DamagedShard(path, f"{size:,} bytes where the manifest has {shard.bytes:,}")

    @contextmanager
    def naming_damage(self) -> Iterator[None]:
        """TensorFlow doesn't say which file holds a corrupt record."""
        try:
            yield
        except (tf.errors.DataLossError, tf.errors.NotFoundError):
            for shards in self.manifest.splits.values():
                for path, shard in zip(self._paths(shards), shards, strict=True):
                    if (
                        not storage.exists(path)
                        or hashlib.sha256(storage.read_bytes(path)).hexdigest() != shard.sha256
                    ):
                        raise DamagedShard(path, "missing or damaged") from None
            raise

    def _interleave(self, paths: Tensor) -> tf.data.Dataset:
        compression = "GZIP" if self.settings.compression == "gzip" else ""
        # Handing records from thread to thread costs more than reading them, so they go in blocks.
        blocks = tf.data.Dataset.from_tensor_slices(paths).interleave(
            lambda path: tf.data.TFRecordDataset(path, compression, _READ_BUFFER).batch(16),
            cycle_length=_SHARDS_AT_ONCE,
            num_parallel_calls=_SHARDS_AT_ONCE,
            deterministic=True,
        )
        return blocks.unbatch()

    def once(self, split: str) -> tf.data.Dataset:
        """Each serialized record of a split."""
        records = self._interleave(self._paths(self.manifest.shards(split)))
        return records.apply(tf.data.experimental.assert_cardinality(self.manifest.records(split)))

    def endless(self, seed: int, skip: int) -> tf.data.Dataset:
        """Serialized training records, epoch after epoch, from record `skip` on.

        An epoch goes through the shards in a new order, a few at a time. Each such group is shuffled by
        its own seed, so that resuming has to read only the group that it stopped in.
        """
        shards = self.manifest.shards("train")
        paths, groups = tf.constant(self._paths(shards)), ceil_div(len(shards), _SHARDS_AT_ONCE)

        def permutation(size: Tensor, first: Tensor, second: Tensor) -> Tensor:
            seeds = tf.stack([first * 2**31 + seed, second])
            return tf.argsort(tf.random.stateless_uniform([size], seeds, alg="philox"), stable=True)

        def members(group: Tensor) -> Tensor:
            return permutation(len(shards), group // groups, -1)[group % groups :: groups]

        def read(group: Tensor) -> tf.data.Dataset:
            def shuffled(number: Tensor, block: Tensor) -> Tensor:
                return tf.gather(block, permutation(tf.size(block), group, number))

            records = self._interleave(tf.gather(paths, members(group)))
            blocks = records.batch(max(1, _SHUFFLED_TOKENS // self.settings.sequence_length))
            return blocks.enumerate().map(shuffled).prefetch(1).unbatch()

        epoch, skip = divmod(skip, self.manifest.records("train"))
        group = epoch * groups
        with tf.device("CPU"):
            while skip >= (
                size := sum(shards[i].records for i in members(tf.constant(group, tf.int64)).numpy())
            ):
                group, skip = group + 1, skip - size
        return tf.data.Dataset.counter(group).flat_map(read).skip(skip)

    def parse(self, serialized: Tensor) -> Batch:
        shapes = feature_shapes(self.settings.sequence_length)
        return tf.io.parse_example(
            serialized, {name: tf.io.FixedLenFeature(*kind) for name, kind in shapes.items()}
        )

    def for_model(self, serialized: Tensor) -> Batch:
        """The features that the loop uses, in types that every accelerator has."""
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
        self, split: str, limit: int, batch_size: int, first: int, count: int
    ) -> tf.data.Dataset:
        """The first `limit` records. The last batch is filled up with repeats, whose `weight` is 0."""

        def prepare(serialized: Tensor) -> Batch:
            rows, present = tf.range(first, first + count), tf.shape(serialized)[0]
            batch = self.for_model(tf.ensure_shape(tf.gather(serialized, rows % present), [count]))
            batch = with_documents(batch, self.manifest.special_tokens) if self.settings.isolate else batch
            return batch | {"weight": tf.ensure_shape(tf.cast(rows < present, tf.float32), [count])}

        return (
            self.once(split).take(limit).batch(batch_size).map(prepare, tf.data.AUTOTUNE, deterministic=True)
        )


def load_dataset(dir: str | os.PathLike[str], split: str = "train", batch_size: int = 32) -> tf.data.Dataset:
    """Every record of a split once, as `((masked_sequence, segment_ids), (combined_label, has_next))`.

    The rows were shuffled when the dataset was built. The last batch may be smaller.

        model.fit(load_dataset("data", "train", 32), validation_data=load_dataset("data", "validation", 32))
    """
    if batch_size < 1:
        raise InputError(f"batch_size must be at least 1, but is {batch_size}.")
    reader = ShardReader(os.fspath(dir))
    reader.check_files(split)

    def as_batch(serialized: Tensor) -> tuple[tuple[Tensor, Tensor], ...]:
        features = reader.parse(serialized)
        inputs = features["masked_sequence"], features["segment_ids"]
        return inputs, (features["combined_label"], features["has_next"])

    return reader.once(split).batch(batch_size).map(as_batch, tf.data.AUTOTUNE).prefetch(tf.data.AUTOTUNE)
