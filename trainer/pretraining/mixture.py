"""The training batches of one dataset or several, in an order that depends only on the seed and the step."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice

import numpy as np
import tensorflow as tf

from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.dataset.reader import read_rows
from maskmill.sampling.masking import mask
from maskmill.sampling.random_stream import RandomStream
from trainer.pretraining.mixing import mixed
from trainer.pretraining.row_order import RowOrder
from trainer.pretraining.shard_reader import ShardReader, with_sequence_ids
from trainer.types import Batch, Tensor

_SAMPLE_TOKENS = 1 << 20  # Counted in each dataset. Rows are shuffled, so the first ones are a fair sample.


class Mixture:
    """Datasets that are trained on together. With no weights, each dataset's share is its size."""

    def __init__(self, readers: Sequence[ShardReader], weights: Sequence[float] = ()) -> None:
        if weights and len(weights) != len(readers):
            raise InputError(
                f"--weights has {len(weights)} numbers for {len(readers)} datasets. Give one for each."
            )
        self.readers = readers
        self.length = readers[0].settings.sequence_length
        self.tokenizer = readers[0].tokenizer
        for reader in readers:
            if reader.settings.sequence_length != self.length:
                raise InputError(
                    f"{reader.folder} has rows of {reader.settings.sequence_length} tokens, and "
                    f"{readers[0].folder} of {self.length}. Build them with one --sequence-length."
                )
        self.records = [reader.manifest.records("train") for reader in readers]
        self._order = RowOrder(weights or self.records)
        self.shares: list[float] = self._order.shares.tolist()

    def epochs(self, rows: int) -> list[float]:
        """Return how many times each dataset is gone over in this many rows of the mixture."""
        return (self._order.rows_taken(rows) / self.records).tolist()

    @cached_property
    def token_frequencies(self) -> np.ndarray:
        """An estimate of each token's share of the labels, (V,). It is smoothed, so that none is 0."""
        vocabulary = self.tokenizer.vocabulary
        sample_rows = ceil_div(_SAMPLE_TOKENS, self.length)
        frequencies = np.zeros(vocabulary.size)
        for reader, share in zip(self.readers, self.shares, strict=True):
            (sample,) = islice(read_rows(reader.folder, reader.manifest, "train", sample_rows), 1)
            counts = np.bincount(sample.original.ravel(), minlength=vocabulary.size)
            smoothed = counts * vocabulary.is_ordinary + 0.5
            frequencies += share * smoothed / smoothed.sum()
        return frequencies

    def _serialized(self, seed: int, skip: int) -> tf.data.Dataset:
        """Return the endless stream of the mixture's serialized records, without the first `skip`."""
        rows_taken = self._order.rows_taken(skip).tolist()
        streams = [reader.endless(seed, rows) for reader, rows in zip(self.readers, rows_taken, strict=True)]
        return mixed(streams, self._order, skip)

    def _draw_masks(
        self, original: np.ndarray, rates: Sequence[float], seed: int, step: int, size: int, first_row: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Mask each row by its own dataset's rule. Returns the masked ids and the selection, both (B, L).

        The rows start at `first_row` of a batch of `size`. A row's masks depend only on the seed, the step
        and its number in the batch, so they are the same however the batch is split among hosts.
        """
        whole_words = [reader.settings.masking == "word" for reader in self.readers]
        rules = list(zip(rates, whole_words, strict=True))
        dataset_of_row = self._order.datasets_at(step * size + first_row, len(original))
        masked = original.copy()
        selected = np.zeros(original.shape, np.float32)
        for rule in set(rules):
            stream = RandomStream(seed, step, 0, 1, skip=first_row * self.length)
            masked_by_rule, selected_by_rule = mask(original, self.tokenizer.vocabulary, *rule, stream)
            has_rule = np.array([other == rule for other in rules])[dataset_of_row]  # (B,)
            masked[has_rule] = masked_by_rule[has_rule]
            selected[has_rule] = selected_by_rule[has_rule]
        return masked, selected

    def batches(
        self,
        batch_size: int,
        seed: int,
        rates: Sequence[float] | None,
        start_step: int,
        first_row: int,
        row_count: int,
    ) -> tf.data.Dataset:
        """Return one host's rows of each batch after `start_step` steps. Only those rows are parsed.

        With `rates`, a mask rate for each dataset, masks are drawn afresh. Otherwise they are as stored.
        """
        isolates = any(reader.settings.isolate for reader in self.readers)

        def draw_masks(original: np.ndarray, step: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            assert rates
            return self._draw_masks(original, rates, seed, int(step), batch_size, first_row)

        def prepare(step: Tensor, serialized: Tensor) -> Batch:
            batch = self.readers[0].for_model(serialized[first_row : first_row + row_count])
            if rates:
                original = batch["original"]
                types = [tf.int32, tf.float32]
                masked, selected = tf.numpy_function(draw_masks, [original, step], types, stateful=False)
                batch["masked"] = tf.ensure_shape(masked, original.shape)
                batch["selected"] = tf.ensure_shape(selected, original.shape)
            return with_sequence_ids(batch, self.tokenizer.special) if isolates else batch

        batches = self._serialized(seed, start_step * batch_size).batch(batch_size, drop_remainder=True)
        return batches.enumerate(start_step).map(prepare, tf.data.AUTOTUNE, deterministic=True)
