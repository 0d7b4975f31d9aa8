"""Which shard a window goes to, and how it gets there in a few large blocks.

If every task sent a block to every shard, the number of blocks would grow with the square of the corpus.
So a task sends at most FAN_OUT of them, and with more shards than that, windows travel in rounds. Each
round settles one more base-FAN_OUT digit of the shard number and picks the remaining digits at random,
so that every key of every round gets about one shard's worth of data.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.dataset.settings import Settings
from pipeline.sampling.random_stream import scramble
from pipeline.sampling.windows import Windows

FAN_OUT = 256
_TEXT_PER_SHARD = 32 << 20
_SMALL_CORPUS = 4 << 20
_TOKENS_PER_SEND = 4 << 20


def default_shards(text_bytes: int, passes: int) -> int:
    """One for a small corpus, where rows need each other's company to be paired; else a multiple of 8."""
    size = text_bytes * passes
    return 1 if size < _SMALL_CORPUS else 8 * math.ceil(size / (8 * _TEXT_PER_SHARD))


def _in_portions(blocks: Iterable[Windows]) -> Iterator[Windows]:
    held, size = [], 0
    for block in blocks:
        held.append(block)
        size += len(block.tokens) + 10 * len(block)
        if size >= _TOKENS_PER_SEND:
            yield Windows.concatenate(held)
            held, size = [], 0
    if held:
        yield Windows.concatenate(held)


@dataclass(frozen=True)
class Routing:
    """Slots number the training shards first, then the validation shards."""

    train_shards: int
    validation_shards: int
    validation_fraction: float
    fan_out: int = FAN_OUT

    @staticmethod
    def of(settings: Settings) -> "Routing":
        train, fraction = settings.shards or 1, settings.validation_fraction
        held_out = math.ceil(train * fraction / (1 - fraction) / settings.passes)
        return Routing(train, held_out, fraction)

    @property
    def spans(self) -> list[int]:
        """For each round, how many slots a block's windows may still belong to."""
        spans = [1]
        while spans[0] * self.fan_out < self.train_shards + self.validation_shards:
            spans.insert(0, spans[0] * self.fan_out)
        return spans

    def shard_of(self, slot: int) -> tuple[str, int, int]:
        """The split, the shard's number and the split's shard count."""
        if slot < self.train_shards:
            return "train", slot, self.train_shards
        return "validation", slot - self.train_shards, self.validation_shards

    def is_validation(self, windows: Windows) -> np.ndarray:
        return windows.index["document"] < np.uint64(int(self.validation_fraction * 2**64))

    def scatter(self, blocks: Iterable[Windows], span: int) -> Iterator[tuple[int, Windows]]:
        """Sort windows into blocks for one round, each under its key."""
        for windows in _in_portions(blocks):
            keys = windows.index["key"]
            held_out = self.train_shards + keys % max(1, self.validation_shards)
            runs = np.where(self.is_validation(windows), held_out, keys % self.train_shards) // span
            numbers, counts = np.unique(runs, return_counts=True)
            parts = windows.take(np.argsort(runs, kind="stable")).split(counts)
            for number, part in zip(numbers.tolist(), parts, strict=True):
                yield number * span + int(scramble(part.index["key"][:1])[0] % span), part
