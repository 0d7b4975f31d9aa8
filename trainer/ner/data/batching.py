"""Packs examples into batches of one shape, so that a run compiles once and has almost no padding.

Every batch gets sentences of every length, which makes all batches about equally large. The sentences are
packed into a few rows, in which they don't attend to each other. Everything follows from the seed.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.sampling.random_stream import RandomStream
from maskmill.sampling.vocabulary import SpecialTokens
from maskmill.tagging.settings import Pooling
from maskmill.tagging.windows import Windows, locate_words, write_windows
from maskmill.words.arrays import concat_ranges
from trainer.ner.data.examples import Examples
from trainer.ner.data.noise import Noise
from trainer.training.options import TrainingOptions

_SHORTEST_ROW = 64  # Tokens.
_NO_EXAMPLE = -1  # Fills up the batches of a block that doesn't divide evenly.
_NOISE_STREAM = 1  # Tells the random stream of a block's noise from that of its order.
_STEPS_TO_MEASURE = 256  # Shapes are chosen to hold this many of the first batches.
_SPARE_ROOM = 1.02  # Over the measured sizes. A sentence that still doesn't fit is skipped in that epoch.
_LENGTH_JITTER = 1 / 8


class Blocks(Protocol):
    """An endless series of blocks of examples, such as epochs. Each block is batched by itself."""

    block_size: int  # The number of examples in a block, to within a few.
    longest_window: int
    most_words: int
    document_counts: np.ndarray  # (vocabulary,): the number of documents that each token occurs in

    def blocks(self, first_block: int) -> Iterator[Examples]: ...


class ArraySpec(NamedTuple):
    shape: tuple[int, ...]  # In one micro-batch.
    dtype: type = np.int32
    padding: int = 0


def pack(lengths: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Pack sequences greedily, in their order, each into the emptiest row.

    `lengths` is (micro-batches, sequences), the longest first. Returns (row, offset), each of that shape.
    """
    micro_batches = np.arange(len(lengths))
    filled = np.zeros((len(lengths), rows), np.int64)
    row = np.zeros_like(lengths)
    offset = np.zeros_like(lengths)
    for sequence in range(lengths.shape[1]):
        emptiest = filled.argmin(1)
        row[:, sequence] = emptiest
        offset[:, sequence] = filled[micro_batches, emptiest]
        filled[micro_batches, emptiest] += lengths[:, sequence]
    return row, offset


def plan_batches(lengths: np.ndarray, steps: int, batch_size: int, stream: RandomStream) -> np.ndarray:
    """Deal examples of these lengths into batches of nearly equal total length.

    Returns (steps, batch_size): the examples of each batch, the longest first.
    """
    # Sorting by a jittered length gives each example other neighbours in each epoch.
    jittered = lengths * (1 + _LENGTH_JITTER * stream.uniform(len(lengths)))
    longest_first = np.full(steps * batch_size, _NO_EXAMPLE)
    longest_first[: len(lengths)] = np.argsort(-jittered, kind="stable")[: steps * batch_size]
    lengths = np.append(lengths, 0)  # The last is that of `_NO_EXAMPLE`.

    # Each batch gets one example of each stratum of lengths. The longest goes to the lightest batch.
    batches = np.zeros((steps, batch_size), int)
    loads = np.zeros(steps, int)
    for column, stratum in enumerate(longest_first.reshape(batch_size, steps)):
        batches[np.argsort(loads, kind="stable"), column] = stratum
        loads += lengths[batches[:, column]]
    batches = np.take_along_axis(batches, np.argsort(-lengths[batches], 1, kind="stable"), 1)
    return batches[stream.permutation(steps)]


def split_evenly(batches: np.ndarray, micro_batches: int) -> np.ndarray:
    """From (steps, batch_size) to (steps, micro-batches, size).

    Examples are dealt in snake order (1, 2, 3, 3, 2, 1), so that micro-batches get similar total lengths.
    """
    rounds = batches.reshape(len(batches), -1, micro_batches).copy()
    rounds[:, 1::2] = rounds[:, 1::2, ::-1]
    return rounds.swapaxes(1, 2)


class Batcher:
    """Makes the arrays of each step. A device works on one micro-batch at a time, which has:

    - the encoder's inputs and `sequence_ids`, (rows, length);
    - `token_positions`, the tokens whose scores are needed, and `word_index`, the word that each belongs to;
    - the head's targets, (sentences, words, ...), which `word_index` indexes once flattened.

    The training loop splits each array along its first axis, and expects `batch_size` entries there. Packed
    arrays have fewer rows, so each is flattened and cut into that many pieces. `specs` has the real shapes.
    """

    def __init__(
        self,
        data: Blocks,
        special: SpecialTokens,
        pooling: Pooling,
        noise: Noise,
        options: TrainingOptions,
        micro_batches: int,
    ) -> None:
        self._data = data
        self._special = special
        self._pooling = pooling
        self._noise = noise
        self._options = options
        self._micro_batches = micro_batches
        self.sentences = options.batch_size // micro_batches  # In a micro-batch.
        self.steps_in_block = ceil_div(data.block_size, options.batch_size)
        self.word_slots = self.sentences * data.most_words
        self.specs = self._choose_shapes()
        self.piece_sizes = {
            name: ceil_div(math.prod(spec.shape), self.sentences) for name, spec in self.specs.items()
        }

    def _plan(self, block: Examples, number: int) -> np.ndarray:
        """Returns the examples of each step and micro-batch of a block."""
        stream = RandomStream(self._options.seed, number)
        batches = plan_batches(block.windows.lengths, self.steps_in_block, self._options.batch_size, stream)
        return split_evenly(batches, self._micro_batches)

    def _scored_tokens(self, block: Examples, windows: Windows) -> np.ndarray:
        """Returns how many tokens of each window are pooled into its words."""
        if self._pooling == "first":
            return windows.word_counts
        end = np.minimum(block.first_token[windows.word_end], windows.token_end)
        return end - block.first_token[windows.word_start]

    def _choose_shapes(self) -> dict[str, ArraySpec]:
        """Measure the first batches, and return shapes that hold them."""
        measured_lengths = []
        most_scored = self._data.longest_window
        block_numbers = range(ceil_div(_STEPS_TO_MEASURE, self.steps_in_block))
        for number, block in zip(block_numbers, self._data.blocks(0), strict=False):
            chosen = self._plan(block, number).reshape(-1, self.sentences)
            measured_lengths.append(np.append(block.windows.lengths, 0)[chosen])
            scored = np.append(self._scored_tokens(block, block.windows), 0)[chosen]
            most_scored = max(most_scored, scored.sum(1).max())
        lengths = np.concatenate(measured_lengths)  # (micro-batches, sentences)

        shortest_row = max(self._data.longest_window, _SHORTEST_ROW)
        rows = max(1, int(lengths.sum(1).max() // shortest_row))
        _, offsets = pack(lengths, rows)
        row_length = max(int((offsets + lengths).max() * _SPARE_ROOM), self._data.longest_window)
        scored_shape = (int(most_scored * _SPARE_ROOM),)

        specs = {name: ArraySpec((rows, row_length)) for name in [*block.inputs, "sequence_ids"]}
        specs["input_ids"] = ArraySpec((rows, row_length), padding=self._special.pad)
        specs["token_positions"] = ArraySpec(scored_shape)
        specs["word_index"] = ArraySpec(scored_shape, padding=self.word_slots)  # Past the last word.
        for name, values in block.targets.items():
            specs[name] = ArraySpec((self.sentences, self._data.most_words, *values.shape[1:]), np.float32)
        return specs

    def _place(self, block: Examples, chosen: np.ndarray) -> tuple[Windows, np.ndarray]:
        """Returns the windows of a micro-batch that fit, and where each starts in its flattened rows."""
        windows = block.windows.take(chosen[chosen != _NO_EXAMPLE])
        rows, row_length = self.specs["input_ids"].shape
        (row,), (offset,) = pack(windows.lengths[None], rows)
        fits = offset + windows.lengths <= row_length
        fits &= np.cumsum(self._scored_tokens(block, windows)) <= self.specs["token_positions"].shape[0]
        return windows.take(fits), (row * row_length + offset)[fits]

    def _micro_batch(self, block: Examples, chosen: np.ndarray) -> dict[str, np.ndarray]:
        """Returns the flattened arrays of one micro-batch."""
        arrays = {
            name: np.full(self.sentences * self.piece_sizes[name], spec.padding, spec.dtype)
            for name, spec in self.specs.items()
        }
        windows, offsets = self._place(block, chosen)
        sentence_numbers = np.arange(len(offsets))
        write_windows(arrays, block.inputs, windows, offsets, self._special)
        tokens = concat_ranges(offsets, windows.lengths)
        arrays["sequence_ids"][tokens] = np.repeat(sentence_numbers + 1, windows.lengths)

        words, token_counts, token_positions = locate_words(
            block.first_token, windows, offsets, self._pooling
        )
        word_index = concat_ranges(sentence_numbers * self._data.most_words, windows.word_counts)
        arrays["token_positions"][: len(token_positions)] = token_positions
        arrays["word_index"][: len(token_positions)] = np.repeat(word_index, token_counts)
        for name, values in block.targets.items():
            arrays[name].reshape(self.word_slots, *values.shape[1:])[word_index] = values[words]
        return arrays

    def batches(
        self, start: int, first_sentence: int, sentence_count: int
    ) -> Iterator[dict[str, np.ndarray]]:
        """Yields a host's share of every batch after `start` steps. Arrays are (sentence_count, piece)."""
        first_micro_batch = first_sentence // self.sentences
        this_host = slice(first_micro_batch, first_micro_batch + sentence_count // self.sentences)
        first_block, steps_to_skip = divmod(start, self.steps_in_block)
        for number, block in enumerate(self._data.blocks(first_block), first_block):
            block = self._noise.apply(block, RandomStream(self._options.seed, number, _NOISE_STREAM))
            for batch in self._plan(block, number)[steps_to_skip:]:
                micro_batches = [self._micro_batch(block, chosen) for chosen in batch[this_host]]
                yield {
                    name: np.stack([arrays[name] for arrays in micro_batches]).reshape(sentence_count, -1)
                    for name in self.specs
                }
            steps_to_skip = 0
