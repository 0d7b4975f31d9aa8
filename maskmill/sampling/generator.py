"""Endless batches from text that is already tokenized and in memory."""

import secrets
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.sampling.chunks import Grid, cut
from maskmill.sampling.masking import mask
from maskmill.sampling.pairing import pair
from maskmill.sampling.random_stream import RandomStream
from maskmill.sampling.rows import Batch, Rows, frame_pairs
from maskmill.sampling.vocabulary import SpecialTokens, Vocabulary

_MASK_RATE = 0.15
_LEAST_ROWS = 64  # Negatives are made by swapping among rows, so even a batch of one needs company.

Sample = tuple[int, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


class BatchGeneratorForBERT:
    """Pairs and masks what `sampler(k)` returns: k consecutive token ids from anywhere in a corpus.

    The ids from `first_normal_token_id` to `last_normal_token_id`, both included, may be selected and drawn.

        ids = np.arange(10_000) % 900 + 5
        def sampler(k):
            start = np.random.randint(len(ids) - k)
            return ids[start : start + k]
        generator = BatchGeneratorForBERT(sampler, len(ids), 3, 2, 4, 5, 904, 128, 32)
        model.fit(generator.generate_batches(), steps_per_epoch=generator.steps_per_epoch)
    """

    def __init__(
        self,
        sampler: Callable[[int], Sequence[int] | np.ndarray],
        dataset_size: int,
        sep_token_id: int,
        cls_token_id: int,
        mask_token_id: int,
        first_normal_token_id: int,
        last_normal_token_id: int,
        sequence_length: int,
        batch_size: int,
        sentence_min_span: float = 0.25,
        seed: int | None = None,
    ) -> None:
        if sequence_length < 5:
            raise InputError(f"sequence_length must be at least 5, but is {sequence_length}.")
        if batch_size < 1:
            raise InputError(f"batch_size must be at least 1, but is {batch_size}.")
        if not 0 < sentence_min_span <= 0.5:
            raise InputError(
                f"sentence_min_span must be above 0 and at most 0.5, but is {sentence_min_span}."
            )
        control = [cls_token_id, sep_token_id, mask_token_id]
        # The last entry stands for every id above the ones named.
        self._is_normal = np.zeros(max(*control, last_normal_token_id) + 2, bool)
        self._is_normal[first_normal_token_id : last_normal_token_id + 1] = True
        self._is_normal[control] = False
        if first_normal_token_id < 0 or not self._is_normal.any():
            raise InputError(
                f"No normal token has an id from {first_normal_token_id} to {last_normal_token_id}."
            )
        # Rows are always full and every id is known, so `pad` and `unk` go unused.
        self._special = SpecialTokens(0, 0, *control)
        self._sampler = sampler
        self._width = sequence_length - 3
        self._batch_size = batch_size
        self._min_span = sentence_min_span
        self._stream = RandomStream(secrets.randbits(63) if seed is None else seed)
        self.steps_per_epoch = max(1, dataset_size // (sequence_length * batch_size))

    def generate_batches(self) -> Iterator[Batch]:
        """((masked_sequence, segment_ids), (combined_label, has_next)), without end."""
        size = self._batch_size
        while True:
            (masked, segments), (label, has_next) = self._rows(size * ceil_div(_LEAST_ROWS, size)).as_batch()
            for at in range(0, len(masked), size):
                part = slice(at, at + size)
                yield (masked[part], segments[part]), (label[part], has_next[part])

    def generate_samples(self) -> Iterator[Sample]:
        """(has_next, mask, sequence, segment, masked_sequence) for one row at a time, without end."""
        for (masked, segments), (label, has_next) in self.generate_batches():
            for row in range(len(masked)):
                yield int(has_next[row, 0]), label[row, :, 1], label[row, :, 0], segments[row], masked[row]

    def _rows(self, count: int) -> Rows:
        samples = [np.asarray(self._sampler(self._width), np.int64) for _ in range(count)]
        for sample in samples:
            if sample.shape != (self._width,):
                raise InputError(f"sampler({self._width}) must return that many ids, not {sample.shape}.")
        tokens = np.stack(samples)
        lengths = np.full(count, self._width)
        is_normal = self._is_normal.take(np.arange(max(len(self._is_normal), tokens.max() + 1)), mode="clip")
        vocabulary = Vocabulary(self._special, is_normal, np.ones_like(is_normal), np.ones_like(is_normal))
        grid = Grid(cut(tokens.ravel(), lengths, self._width, 2), self._width)
        pairing = pair(grid, vocabulary.starts_part, self._min_span, self._stream)
        framed = frame_pairs(grid, pairing, np.arange(count), self._special)
        return Rows(*mask(framed[0], vocabulary, _MASK_RATE, False, self._stream), *framed)
