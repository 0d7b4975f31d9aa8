"""Sending each row of an array to its part of a stage, in a few large blocks.

If every task sent a block to every part, the number of blocks would grow with the square of the corpus.
So a task sends at most FAN_OUT of them, and with more parts than that, rows travel in rounds. Each round
settles one more base-FAN_OUT digit of the part's number and takes the remaining digits from a hash, so that
every group of every round gets about one part's worth of data.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from maskmill.base.arithmetic import ceil_div
from pipeline.workers.parcels import Group, Parcel

FAN_OUT = 256
_ROWS = "rows"


def overlapping_parts(part: int, parts: int, other_parts: int) -> range:
    """Return the parts, of `other_parts`, whose ranges of hashes overlap that of `part`, of `parts`."""
    return range(part * other_parts // parts, ceil_div((part + 1) * other_parts, parts))


@dataclass(frozen=True)
class Route:
    """Rows are an array, or anything else that can be indexed like one and joined by `join`."""

    stage: str
    parts: int
    join: Callable[[Sequence[Any]], Any] = np.concatenate

    @property
    def relays(self) -> list[int]:
        """For each round but the last, how many parts a block's rows may still belong to."""
        spans = [FAN_OUT]
        while spans[0] < self.parts:
            spans.insert(0, spans[0] * FAN_OUT)
        return spans[1:]

    def relay_stage(self, span: int) -> str:
        return f"{self.stage}: relay {span}"

    def send(self, rows: Any, keys: np.ndarray) -> Iterator[Parcel]:
        """Each row goes to the part `key % parts`."""
        return self._scatter(rows, (keys % self.parts).astype(np.uint32), max(self.relays, default=1))

    def send_by_hash(self, rows: Any, hashes: np.ndarray) -> Iterator[Parcel]:
        """Each part gets a range of the uint64 hashes, and the ranges are in order."""
        return self.send(rows, (hashes >> 32) * np.uint64(self.parts) >> 32)

    def relay(self, span: int, group: Group) -> Iterator[Parcel]:
        for portion in group.portions(_ROWS):
            blocks, parts = zip(*portion, strict=True)
            yield from self._scatter(self.join(blocks), np.concatenate(parts), span // FAN_OUT)

    def _scatter(self, rows: Any, parts: np.ndarray, span: int) -> Iterator[Parcel]:
        if not len(rows):
            return
        order = np.argsort(parts // span, kind="stable")
        rows = rows[order]
        parts = parts[order]
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(parts // span)) + 1).tolist(), len(parts)]):
            if span == 1:
                yield Parcel(self.stage, int(parts[start]), _ROWS, rows[start:end])
            else:
                via = int(parts[start]) // span * span + zlib.crc32(parts[start:end].data) % span
                yield Parcel(self.relay_stage(span), via, _ROWS, (rows[start:end], parts[start:end]))

    def hand_on(self, group: Group, topic: str, content: Any) -> Parcel:
        """To the part of this stage that has the group's number."""
        return Parcel(self.stage, group.part, topic, content)

    def received(self, group: Group) -> Iterator[Any]:
        """The rows that were sent to a part, a portion at a time."""
        return map(self.join, group.portions(_ROWS))
