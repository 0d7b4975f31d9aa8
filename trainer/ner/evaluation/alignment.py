"""Moving entities from one copy of some text to another that is split, ordered or spaced differently."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
import regex

from maskmill.annotations.passage import Documents
from maskmill.tagging.entity import Entity

_GAP = regex.compile(r"[\s\p{Cf}\p{Cc}]+")


class _Squeezed:
    """Some texts joined into one, without their whitespace and invisible characters."""

    def __init__(self, originals: Sequence[str]) -> None:
        self._originals = originals
        self.parts = [_GAP.sub("", text) for text in originals]
        self.edges = list(accumulate(map(len, self.parts), initial=0))
        self.text = "".join(self.parts)

    def offsets(self, number: int) -> np.ndarray:
        """Returns the offset in one of the original texts of each character that is left of it."""
        is_left = np.ones(len(self._originals[number]), bool)
        for gap in _GAP.finditer(self._originals[number]):
            is_left[gap.start() : gap.end()] = False
        return np.flatnonzero(is_left)


class _Finder:
    """Finds texts that mostly come in order. Of several places, it takes the one that comes next."""

    def __init__(self, text: str, edges: Sequence[int]) -> None:
        self._text = text
        self._edges = set(edges)
        self._unused_parts = defaultdict[str, deque[int]](deque)
        for start, end in pairwise(edges):
            self._unused_parts[text[start:end]].append(start)
        self._next = 0

    def find(self, wanted: str) -> int | None:
        goes_on_in_part = self._next not in self._edges and self._text.startswith(wanted, self._next)
        if not goes_on_in_part and self._unused_parts.get(wanted):
            start = self._unused_parts[wanted].popleft()
        elif (start := self._text.find(wanted, self._next)) < 0:
            start = self._text.find(wanted, 0, self._next + len(wanted))
        if start < 0:
            return None
        self._next = start + len(wanted)
        return start


class _Match(NamedTuple):
    """A stretch that both squeezed texts have."""

    target_start: int
    source_start: int
    length: int


class _Sized(NamedTuple):
    entity: Entity
    length: int  # Without whitespace.


def _find_in_source(source: _Squeezed, target: _Squeezed, documents: Documents) -> Iterator[_Match]:
    """Yields each of the target's documents that the source has, or else those of its passages."""
    finder = _Finder(source.text, source.edges)
    for first, after in pairwise(accumulate(map(len, documents), initial=0)):
        edges = target.edges[first : after + 1]
        if (found := finder.find(target.text[edges[0] : edges[-1]])) is not None:
            yield _Match(edges[0], found, edges[-1] - edges[0])
        elif len(edges) > 2:
            for start, end in pairwise(edges):
                if (found := finder.find(target.text[start:end])) is not None:
                    yield _Match(start, found, end - start)


def _source_offsets(source: _Squeezed, target: _Squeezed, documents: Documents) -> np.ndarray:
    """Returns for each squeezed character of the target its offset in the squeezed source, or -1."""
    offsets = np.full(len(target.text), -1)
    for target_start, source_start, length in _find_in_source(source, target, documents):
        offsets[target_start : target_start + length] = np.arange(source_start, source_start + length)

    # Of a passage that is left, the source may have some pieces.
    left = np.flatnonzero(offsets < 0)
    finder = _Finder("".join(target.text[offset] for offset in left), ())
    is_used = np.zeros(len(source.text), bool)
    is_used[offsets[offsets >= 0]] = True
    for start, end in pairwise(source.edges):
        if not is_used[start:end].any() and (found := finder.find(source.text[start:end])) is not None:
            piece = left[found : found + end - start]
            if (offsets[piece] < 0).all():
                offsets[piece] = np.arange(start, end)
    return offsets


def _by_squeezed_start(source: _Squeezed, entities: Sequence[Sequence[Entity]]) -> dict[int, list[_Sized]]:
    """Returns the entities that start at each offset of the squeezed text."""
    starting_at = defaultdict(list)
    for number, own in enumerate(entities):
        edges = source.offsets(number).searchsorted([(each.start, each.end) for each in own]) if own else ()
        for entity, (start, end) in zip(own, edges, strict=True):
            if start < end:
                starting_at[source.edges[number] + int(start)].append(_Sized(entity, int(end - start)))
    return starting_at


def _moved(sized: _Sized, text: str, offsets: Sequence[int], first: int) -> Entity:
    """Returns the entity at `offsets[first]`. One that runs on ends past the text, and so is wrong."""
    last = first + sized.length - 1
    start = offsets[first]
    end = offsets[last] + 1 if last < len(offsets) else len(text) + 1
    return replace(sized.entity, text=text[start:end], start=start, end=end)


class Aligned(NamedTuple):
    entities: list[list[Entity]]  # For each passage.
    incomplete: list[int]  # The numbers of the passages of which the source lacks some text.
    missing_share: float  # Of all their characters but whitespace.


def align(texts: Sequence[str], entities: Sequence[Sequence[Entity]], documents: Documents) -> Aligned:
    """Returns the entities of `texts` at their places in the passages of `documents`."""
    passages = [passage.text for document in documents for passage in document]
    source = _Squeezed(texts)
    target = _Squeezed(passages)
    source_offsets = _source_offsets(source, target, documents)
    starting_at = _by_squeezed_start(source, entities)

    moved = []
    incomplete = []
    for number, text in enumerate(passages):
        in_source = source_offsets[target.edges[number] : target.edges[number + 1]].tolist()
        offsets = target.offsets(number).tolist()
        own = [
            (first, sized) for first, offset in enumerate(in_source) for sized in starting_at.get(offset, ())
        ]
        moved.append([_moved(sized, text, offsets, first) for first, sized in own])
        if -1 in in_source:
            incomplete.append(number)
    return Aligned(moved, incomplete, float((source_offsets < 0).sum() / max(1, len(source_offsets))))
