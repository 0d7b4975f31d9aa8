"""Packing short chunks into rows in which each stays a sequence of its own."""

from bisect import bisect_right
from collections import defaultdict

import numpy as np

from maskmill.sampling.chunks import Chunks
from maskmill.sampling.vocabulary import SpecialTokens

_BETWEEN = 2  # [SEP] [CLS]


def _fill_rows(lengths: list[int], width: int) -> tuple[list[int], list[int]]:
    """An order for the chunks, and where in it each row begins. A row takes the longest that still fits."""
    waiting = defaultdict(list)
    for number, length in enumerate(lengths):
        waiting[length].append(number)
    order: list[int] = []
    available = sorted(waiting)
    firsts = []
    room = 0
    while available:
        if room < available[0]:
            firsts.append(len(order))
            room = width
        at = bisect_right(available, room) - 1
        order.append(waiting[available[at]].pop())
        room -= available[at] + _BETWEEN
        if not waiting[available[at]]:
            del available[at]
    return order, firsts


def pack_isolated(chunks: Chunks, width: int, special: SpecialTokens) -> Chunks:
    """Chunks of `a [SEP] [CLS] b ...`, up to `width` long. None is cut to fill a row."""
    order, firsts = _fill_rows(chunks.lengths.tolist(), width)
    chunks = chunks[np.array(order)]
    joins = np.delete(chunks.starts, firsts)
    tokens = np.insert(chunks.tokens, joins.repeat(_BETWEEN), np.tile([special.sep, special.cls], len(joins)))
    index = chunks.index[firsts]
    index["length"] = np.add.reduceat(chunks.lengths + _BETWEEN, firsts) - _BETWEEN
    return Chunks(tokens, index)
