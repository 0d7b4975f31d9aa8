"""Examples as batches of one shape, so that a run compiles once, and with next to no padding.

Every batch gets sentences of every length, which makes all about equally large. They are packed into a few
rows, in which they don't attend to each other.
"""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.ner.encoder_windows import FRAME, lay_out
from maskmill.ner.units import Units, ranges
from maskmill.sampling.random_stream import RandomStream
from maskmill.sampling.vocabulary import SpecialTokens
from trainer.ner.examples import Examples
from trainer.training.options import TrainingOptions

_SHORTEST_ROW = 64
_NONE = -1  # Stands for an example where a batch is not full.


def _pack(lengths: np.ndarray, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """For several lists (N, n) of falling lengths: the row of each, which is the emptiest, and its offset."""
    filled, every = np.zeros((len(lengths), rows), np.int64), np.arange(len(lengths))
    chosen, offsets = np.zeros_like(lengths), np.zeros_like(lengths)
    for at in range(lengths.shape[1]):
        chosen[:, at] = filled.argmin(1)
        offsets[:, at] = filled[every, chosen[:, at]]
        filled[every, chosen[:, at]] += lengths[:, at]
    return chosen, offsets


class Batching:
    """Everything here follows from the seed. A device works on one of a batch's `parts` at a time.

    The loop divides a batch by its first axis, which therefore counts sentences. So a part's arrays travel
    cut into as many pieces as it has sentences, and `shapes` says how to put them together again.
    """

    def __init__(
        self,
        examples: Examples,
        special: SpecialTokens,
        epochs: int,
        options: TrainingOptions,
        parts: int,
        token_dropout: float = 0,
    ) -> None:
        self._examples, self._special, self._options, self._parts = examples, special, options, parts
        self._part_size, self._token_dropout = options.batch_size // parts, token_dropout
        self.epochs, self.steps_in_epoch = epochs, ceil_div(len(examples.windows), options.batch_size)
        start, end, first_unit, end_unit = examples.windows.T
        self._lengths = np.append(end - start + FRAME, 0)
        self._unit_counts = np.append(end_unit - first_unit, 0)

        every = np.concatenate([self._epoch(number) for number in range(epochs)]).reshape(-1, self._part_size)
        lengths = self._lengths[every]
        rows = max(1, int(lengths.sum(1).max() // max(lengths.max(), _SHORTEST_ROW)))
        length = int((_pack(lengths, rows)[1] + lengths).max())
        tokens = np.minimum(examples.units.firsts[end_unit], end) - examples.units.firsts[first_unit]
        reads = np.append(tokens, 0) if examples.pooling == "mean" else self._unit_counts
        read = (int(reads[every].sum(1).max()),)
        self.shapes = {
            "ids": (rows, length),
            "documents": (rows, length),  # The number of each token's sentence, from 1.
            "at": read,  # Where in `ids` the scores are read.
            "cells": read,  # The place in `tags` that each counts for. Padding counts for one past the last.
            "tags": (self._part_size, int(self._unit_counts.max())),
        }
        self.widths = {
            name: ceil_div(math.prod(shape), self._part_size) for name, shape in self.shapes.items()
        }

    def _epoch(self, number: int) -> np.ndarray:
        """(steps, parts, part size): the examples of each step, longest first within a part."""
        stream, count = RandomStream(self._options.seed, number), len(self._examples.windows)
        size, steps = self._options.batch_size, self.steps_in_epoch
        roughly = self._lengths[:-1] * (1 + stream.words(count) / 2.0**64 / 8)
        strata = np.append(np.argsort(-roughly, kind="stable"), [_NONE] * (-count % size)).astype(int)
        batches, loads = np.zeros((steps, size), int), np.zeros(steps, int)
        for at, stratum in enumerate(strata.reshape(size, steps)):
            batches[np.argsort(loads, kind="stable"), at] = stratum  # The longest goes to the lightest batch.
            loads += self._lengths[batches[:, at]]
        batches = np.take_along_axis(batches, np.argsort(-self._lengths[batches], 1, kind="stable"), 1)
        rounds = batches.reshape(steps, -1, self._parts)
        rounds[:, 1::2] = rounds[:, 1::2, ::-1]  # The parts take turns, there and back.
        return rounds.swapaxes(1, 2)[stream.permutation(steps)]

    def used_ids(self) -> np.ndarray:
        special = self._special
        others = [special.pad, special.cls, special.sep] + [special.mask] * (self._token_dropout > 0)
        start, end = self._examples.windows.T[:2]
        return np.union1d(others, self._examples.units.ids[ranges(start, end - start)])

    def _with_masks(self, epoch: int) -> Units:
        """A tagger that can't always see a word learns to go by its surroundings, as new words need."""
        units = self._examples.units
        draws = RandomStream(self._options.seed, epoch, 1).words(len(units.ids)) / 2.0**64
        return replace(units, ids=np.where(draws < self._token_dropout, self._special.mask, units.ids))

    def _part(self, units: Units, chosen: np.ndarray) -> dict[str, np.ndarray]:
        examples, chosen = self._examples, chosen[chosen != _NONE]
        lengths, counts, (rows, length) = self._lengths[chosen], self._unit_counts[chosen], self.shapes["ids"]
        row, offset = _pack(lengths[None], rows)
        places, numbers = (row * length + offset)[0], np.arange(len(chosen))
        fills = {"ids": self._special.pad, "cells": math.prod(self.shapes["tags"])}
        flat = {
            name: np.full(self._part_size * width, fills.get(name, 0), np.int32)
            for name, width in self.widths.items()
        }
        tagged, sizes, at = lay_out(
            units, examples.windows[chosen], places, flat["ids"], self._special, examples.pooling
        )
        flat["documents"][ranges(places, lengths)] = np.repeat(numbers + 1, lengths)
        flat["at"][: len(at)] = at
        cells = ranges(numbers * self.shapes["tags"][1], counts)
        flat["cells"][: len(at)], flat["tags"][cells] = np.repeat(cells, sizes), examples.tags[tagged]
        return flat

    def arrays(self, start: int, first: int, count: int) -> Iterator[dict[str, np.ndarray]]:
        """`count` sentences from number `first` of each batch after `start` steps, as (count, width)."""
        own = slice(first // self._part_size, (first + count) // self._part_size)
        for epoch in range(start // self.steps_in_epoch, self.epochs):
            units = self._with_masks(epoch)
            for batch in self._epoch(epoch)[max(0, start - epoch * self.steps_in_epoch) :]:
                parts = [self._part(units, chosen) for chosen in batch[own]]
                yield {
                    name: np.stack([part[name] for part in parts]).reshape(count, -1) for name in self.widths
                }
