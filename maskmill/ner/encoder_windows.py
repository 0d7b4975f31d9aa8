"""The stretches of tokens that the encoder sees, and the units that it tags in each."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from maskmill.ner.units import Units, ranges
from maskmill.sampling.vocabulary import SpecialTokens

FRAME = 2  # [CLS] and [SEP]

Pooling = Literal["first", "mean"]
"""Whether a unit has the tag scores of its first token, or the mean of all its tokens' scores."""


class Window(NamedTuple):
    start: int  # In tokens.
    end: int
    first_unit: int
    end_unit: int


class Reading(NamedTuple):
    """Where in a batch some units' scores are read. Each is the mean over a run of positions."""

    units: np.ndarray
    sizes: np.ndarray  # (units,): the length of each run
    positions: np.ndarray  # The runs end to end.


def _overlapping(firsts: np.ndarray, sentence: Window, room: int) -> Iterator[Window]:
    """Windows that overlap by half. Each tags the units nearest to its middle."""
    last = sentence.end - room
    starts = np.append(np.arange(sentence.start, last, max(1, room // 2)), last)
    handovers = np.searchsorted(firsts, (starts[:-1] + starts[1:] + room) // 2).tolist()
    edges = [sentence.first_unit, *handovers, sentence.end_unit]
    for start, first_unit, end_unit in zip(starts.tolist(), edges, edges[1:], strict=False):
        if first_unit < end_unit:
            yield Window(start, start + room, first_unit, end_unit)


def to_windows(units: Units, max_length: int, context: int) -> list[Window]:
    """A window for each sentence, with as much as fits of `context` sentences on either side of it.

    A sentence that is too long has several. Every unit is tagged once, and in order.
    """
    room, edges = max_length - FRAME, units.sentence_edges
    tokens, numbers = units.firsts[edges], np.arange(len(edges) - 1)
    documents = np.searchsorted(edges, units.document_edges)  # In sentences.
    own = np.searchsorted(documents, numbers, "right") - 1
    before = tokens[:-1] - tokens[np.maximum(numbers - context, documents[own])]
    after = tokens[np.minimum(numbers + 1 + context, documents[own + 1])] - tokens[1:]
    spare = np.maximum(room - np.diff(tokens), 0)
    before = np.minimum(before, np.maximum(spare // 2, spare - after))
    after = np.minimum(after, spare - before)

    windows: list[Window] = []
    for row in np.stack([tokens[:-1] - before, tokens[1:] + after, edges[:-1], edges[1:]], 1).tolist():
        window = Window(*row)
        windows += [window] if window.end - window.start <= room else _overlapping(units.firsts, window, room)
    return windows


def lay_out(
    units: Units,
    windows: Sequence[Window] | np.ndarray,
    places: np.ndarray,
    ids: np.ndarray,
    special: SpecialTokens,
    pooling: Pooling,
) -> Reading:
    """Write each window into the flat `ids` as `[CLS] tokens [SEP]`, from its place on."""
    start, end, first_unit, end_unit = np.reshape(windows, (-1, 4)).T
    ids[places], ids[places + 1 + end - start] = special.cls, special.sep
    ids[ranges(places + 1, end - start)] = units.ids[ranges(start, end - start)]
    counts = end_unit - first_unit
    tagged = ranges(first_unit, counts)
    firsts, afters = units.firsts[tagged], np.minimum(units.firsts[tagged + 1], np.repeat(end, counts))
    sizes = afters - firsts if pooling == "mean" else np.ones_like(firsts)
    return Reading(tagged, sizes, ranges(firsts + np.repeat(places + 1 - start, counts), sizes))
