"""Many spans at once, as arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from maskmill.annotations.tags import Span
from maskmill.words.arrays import concat_ranges


@dataclass(frozen=True, eq=False)
class SpanArray:
    """The fields of `Span`, each (spans,). They count words, unless their owner says otherwise.

    `type` is an index into a list of types. The index past the last stands for any of them.
    """

    type: np.ndarray
    start: np.ndarray
    end: np.ndarray

    @staticmethod
    def from_rows(rows: Iterable[Sequence[int]]) -> "SpanArray":
        """Returns the spans whose type index, start and end these are."""
        return SpanArray(*np.array(list(rows), np.int64).reshape(-1, 3).T)

    @staticmethod
    def concatenate(parts: Iterable["SpanArray"]) -> "SpanArray":
        fields = zip(*((part.type, part.start, part.end) for part in parts), strict=True)
        return SpanArray(*map(np.concatenate, fields))

    def __len__(self) -> int:
        return len(self.start)

    def __getitem__(self, chosen: np.ndarray | slice) -> "SpanArray":
        return SpanArray(self.type[chosen], self.start[chosen], self.end[chosen])

    def rows(self) -> Iterator[tuple[int, int, int]]:
        """Yields each span's type index, start and end."""
        return zip(self.type.tolist(), self.start.tolist(), self.end.tolist(), strict=True)

    def to_spans(self, types: Sequence[str]) -> list[Span]:
        return [Span(types[type], start, end) for type, start, end in self.rows()]

    @property
    def lengths(self) -> np.ndarray:
        return self.end - self.start

    def words(self) -> np.ndarray:
        """Returns the words of each span, concatenated."""
        return concat_ranges(self.start, self.lengths)

    def inner_words(self) -> np.ndarray:
        """Returns the words of each span but its first, concatenated."""
        return concat_ranges(self.start + 1, self.lengths - 1)

    def sorted(self) -> "SpanArray":
        """Returns the spans in order of their start, the longer first."""
        return self[np.lexsort((-self.end, self.start))]

    def renumbered(self, old_types: Sequence[str | None], new_types: Sequence[str]) -> "SpanArray":
        """Returns the spans with indices into `new_types`. Those whose old type is None are dropped."""
        new_index = np.array([*(new_types.index(type) if type else -1 for type in old_types), len(new_types)])
        renumbered = replace(self, type=new_index[self.type])
        return renumbered[renumbered.type >= 0]

    def overlap(self, others: "SpanArray") -> np.ndarray:
        """Returns (spans,): whether each shares a word with any of `others`, which may be in any order."""
        others = others.sorted()
        furthest_end = np.maximum.accumulate(np.append(0, others.end))
        return furthest_end[np.searchsorted(others.start, self.end)] > self.start
