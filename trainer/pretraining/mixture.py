"""The training batches of one dataset or several, in an order that follows from the seed and the step."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import cached_property
from itertools import islice

import numpy as np
import tensorflow as tf

from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.dataset.reader import read_rows
from maskmill.sampling.masking import mask
from maskmill.sampling.random_stream import RandomStream
from trainer.pretraining.shard_reader import ShardReader, with_documents
from trainer.types import Batch, Tensor

_LONGEST_CYCLE = 10_000
_COUNTED_TOKENS = 1 << 20  # Of each dataset. Rows are shuffled, so the first ones are a fair sample.


def cycle_of(weights: Sequence[float]) -> np.ndarray:
    """The dataset of each row, for rows that then repeat. Each dataset's are spread as evenly as can be."""
    shares = [Fraction(weight / sum(weights)).limit_denominator(_LONGEST_CYCLE) for weight in weights]
    length = min(math.lcm(*(share.denominator for share in shares)), _LONGEST_CYCLE)
    counts = [max(1, round(share * length)) for share in shares]
    times = np.concatenate([(np.arange(count) + 0.5) / count for count in counts])
    return np.repeat(np.arange(len(counts)), counts)[np.argsort(times, kind="stable")]


class Mixture:
    def __init__(self, readers: Sequence[ShardReader], weights: Sequence[float] = ()) -> None:
        """With no weights, every row is as likely as any other."""
        if weights and len(weights) != len(readers):
            raise InputError(
                f"--weights has {len(weights)} numbers for {len(readers)} datasets. Give one for each."
            )
        self.readers, first = readers, readers[0]
        self.length, self.tokenizer = first.settings.sequence_length, first.tokenizer
        for reader in readers:
            if reader.settings.sequence_length != self.length:
                raise InputError(
                    f"{reader.folder} has rows of {reader.settings.sequence_length} tokens, and "
                    f"{first.folder} of {self.length}. Build them with one --sequence-length."
                )
        self.records = [reader.manifest.records("train") for reader in readers]
        self._cycle = cycle_of(weights or self.records)

    @cached_property
    def token_shares(self) -> np.ndarray:
        """(V,): an estimate of how often each id is a label. None is 0."""
        vocabulary, rows = self.tokenizer.vocabulary, ceil_div(_COUNTED_TOKENS, self.length)
        total = np.zeros(vocabulary.size)
        for reader, weight in zip(self.readers, np.bincount(self._cycle), strict=True):
            (sample,) = islice(read_rows(reader.folder, reader.manifest, "train", rows), 1)
            counts = (
                np.bincount(sample.original.ravel(), minlength=vocabulary.size) * vocabulary.is_ordinary + 0.5
            )
            total += weight * counts / counts.sum()
        return total / total.sum()

    def _serialized(self, seed: int, skip: int) -> tf.data.Dataset:
        if len(self.readers) == 1:
            return self.readers[0].endless(seed, skip)
        cycles, rest = divmod(skip, len(self._cycle))
        done = cycles * np.bincount(self._cycle) + np.bincount(
            self._cycle[:rest], minlength=len(self.readers)
        )
        streams = [reader.endless(seed, int(count)) for reader, count in zip(self.readers, done, strict=True)]
        choices = tf.data.Dataset.from_tensor_slices(np.roll(self._cycle, -rest)).repeat()
        return tf.data.Dataset.choose_from_datasets(streams, choices)

    def _remask(
        self, batch: Batch, rates: Sequence[float], seed: int, step: Tensor, first: int, size: int
    ) -> Batch:
        """Fresh masks by each dataset's own rule. They depend only on the step and the row's number."""
        rules = [(rate, r.settings.masking == "word") for rate, r in zip(rates, self.readers, strict=True)]
        vocabulary = self.tokenizer.vocabulary

        def draw(original: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            sources = self._cycle[(int(step) * size + first + np.arange(len(original))) % len(self._cycle)]
            masked, selected = original.copy(), np.zeros(original.shape, np.float32)
            for rule in set(rules):
                stream = RandomStream(seed, int(step), 0, 1, skip=first * self.length)
                own = np.array([each == rule for each in rules])[sources]
                masked[own], selected[own] = (part[own] for part in mask(original, vocabulary, *rule, stream))
            return masked, selected

        drawn = tf.numpy_function(draw, [batch["original"], step], [tf.int32, tf.float32], stateful=False)
        masked, selected = (tf.ensure_shape(tensor, batch["original"].shape) for tensor in drawn)
        return batch | {"masked": masked, "selected": selected}

    def batches(
        self, batch_size: int, seed: int, rates: Sequence[float] | None, start: int, first: int, count: int
    ) -> tf.data.Dataset:
        """Rows `first` to `first + count` of each batch after `start` steps. Only those are parsed.

        With a mask rate for each dataset, masks are drawn afresh.
        """
        isolates = any(reader.settings.isolate for reader in self.readers)

        def prepare(step: Tensor, serialized: Tensor) -> Batch:
            batch = self.readers[0].for_model(serialized[first : first + count])
            batch = self._remask(batch, rates, seed, step, first, batch_size) if rates else batch
            return with_documents(batch, self.tokenizer.special) if isolates else batch

        batches = self._serialized(seed, start * batch_size).batch(batch_size, drop_remainder=True)
        return batches.enumerate(start).map(prepare, tf.data.AUTOTUNE, deterministic=True)
