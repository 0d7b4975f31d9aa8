"""What sampling needs to know about token ids."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True)
class SpecialTokens:
    pad: int
    unk: int
    cls: int
    sep: int
    mask: int


@dataclass(frozen=True, eq=False)
class Vocabulary:
    special: SpecialTokens
    is_ordinary: np.ndarray  # (V,) bool: may be selected and drawn
    starts_word: np.ndarray  # (V,) bool
    starts_part: np.ndarray  # (V,) bool: a good place for part B to begin

    @property
    def size(self) -> int:
        return len(self.is_ordinary)

    @property
    def dtype(self) -> np.dtype:
        """The narrowest type for ids. Its byte order is fixed because documents are hashed."""
        return np.dtype("<u2" if self.size <= 1 << 16 else "<u4")

    @cached_property
    def ordinary_ids(self) -> np.ndarray:
        return np.flatnonzero(self.is_ordinary)

    @cached_property
    def _other_ids(self) -> list[int]:
        return np.flatnonzero(~self.is_ordinary).tolist()

    def are_ordinary(self, ids: np.ndarray) -> np.ndarray:
        if len(self._other_ids) > 12:
            return self.is_ordinary.take(ids)
        ordinary = np.ones(ids.shape, bool)
        for other in self._other_ids:  # A few comparisons cost less than one look-up.
            ordinary &= ids != other
        return ordinary
