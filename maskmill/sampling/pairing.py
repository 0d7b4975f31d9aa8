"""Splitting chunks into A and B, and giving half of them another chunk's B.

Chunks are coupled, each couple gets one split point, and only then is it decided which couples swap
their B parts. So no token is lost or repeated, and no length or split point depends on the label.
"""

from dataclasses import dataclass

import numpy as np

from maskmill.sampling.chunks import Grid, within
from maskmill.sampling.random_stream import RandomStream, scramble

_SHORT_GROUP = 64  # Short chunks are coupled within groups of this many, of similar length.
_TOKENS_AT_ONCE = 1 << 18  # Keeps the temporaries in the processor's cache.


@dataclass(frozen=True)
class Pairing:
    split: np.ndarray  # (N,) length of A
    b_from: np.ndarray  # (N,) the chunk that gives B: the row's own when B follows A


def _couples(index: np.ndarray, width: int, stream: RandomStream) -> tuple[np.ndarray, np.ndarray]:
    """Two arrays of chunks. One that is left over is coupled with itself."""
    lengths = index["length"]
    shuffled = stream.permutation(len(index))
    rank = np.empty(len(index), np.int64)
    rank[shuffled[np.argsort(lengths[shuffled], kind="stable")]] = np.arange(len(index))
    group = np.where(lengths == width, len(index), rank // _SHORT_GROUP)

    # With a group sorted by document and position, the chunk half a group away belongs to another
    # document wherever that is possible, and otherwise lies as far off as can be.
    order = np.lexsort((index["position"], scramble(index["document"] ^ stream.words(1)), group))
    _, firsts, sizes = np.unique(group[order], return_index=True, return_counts=True)
    size = np.repeat(sizes, sizes)
    place = np.arange(len(index)) - np.repeat(firsts, sizes)
    half = (size + 1) // 2
    left = np.flatnonzero(place < half)
    right = np.where(place + half < size, np.arange(len(index)) + half, np.arange(len(index)))[left]
    return order[left], order[right]


def _split_points(
    merit: np.ndarray, lengths: np.ndarray, min_span: float, stream: RandomStream
) -> np.ndarray:
    """A random one of the best split points for each couple. `merit` is (N, width), from 0 to 7."""
    width = merit.shape[1]
    margin = np.maximum(1, (min_span * lengths).astype(np.int64))
    in_range = within(lengths - margin + 1, width) & ~within(margin, width)
    # A short chunk may leave the range to find the start of a word; a full one may not.
    allowed = in_range | (within(lengths, width) & (lengths < width)[:, None])
    allowed[:, 0] = False
    score = (merit.astype(np.uint16) * 2 + in_range + 1) << 11 | stream.shorts(*merit.shape) >> 5
    return (score * allowed).argmax(1)


def pair(
    tokens: Grid, starts_word: np.ndarray, min_span: float, stream: RandomStream, seams: Grid | None = None
) -> Pairing:
    """Pair chunks of two tokens or more. A split falls on a seam only if it can fall nowhere else."""
    index = tokens.index
    count = len(tokens.index)
    width = tokens.width
    left, right = _couples(index, width, stream)
    lengths = np.minimum(tokens.lengths[left], tokens.lengths[right])
    split = np.empty(count, np.int64)
    differ = np.empty(len(left), bool)
    step = _TOKENS_AT_ONCE // width + 1
    for at in range(0, len(left), step):
        part = slice(at, at + step)
        left_rows = tokens[left[part]]
        right_rows = tokens[right[part]]
        merit = starts_word.take(left_rows).view(np.uint8) + starts_word.take(right_rows)
        if seams is not None:
            merit += np.uint8(4) * ~(seams[left[part]] | seams[right[part]])
        points = _split_points(merit, lengths[part], min_span, stream)
        split[left[part]] = split[right[part]] = points
        differ[part] = (
            (left_rows != right_rows) & within(lengths[part], width) & ~within(points, width)
        ).any(1)

    # A swap must not put a true continuation under the label 0: the B parts have to differ, and to
    # come from other documents or, failing that, from places that don't touch.
    other_document = index["document"][left] != index["document"][right]
    distant = np.abs(index["position"][left].astype(np.int64) - index["position"][right]) > 1
    candidates = np.flatnonzero(differ & (other_document | distant))
    candidates = candidates[np.lexsort((stream.words(len(candidates)), ~other_document[candidates]))]
    swapped = candidates[: (count + int(stream.words(1)[0] % 4)) // 4]
    b_from = np.arange(count)
    b_from[left[swapped]] = right[swapped]
    b_from[right[swapped]] = left[swapped]
    return Pairing(split, b_from)
