"""Arithmetic on tag ids. As in `iob2_labels`, 0 is O, and each type has a B- and then an I-."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TypeVar

import numpy as np

from maskmill.annotations.tags import label_types, spans_of, split_tag
from maskmill.words.spans import SpanArray

Ids = TypeVar("Ids", int, np.ndarray)

OUTSIDE = 0
# The columns of an array (..., tags). Each gives (..., types).
BEGIN = slice(1, None, 2)
INSIDE = slice(2, None, 2)


def tag_count(type_count: int) -> int:
    return 1 + 2 * type_count


def begin_id(type_index: Ids) -> Ids:
    return 1 + 2 * type_index


def inside_id(type_index: Ids) -> Ids:
    return 2 + 2 * type_index


def is_begin(tag_ids: np.ndarray) -> np.ndarray:
    return tag_ids % 2 == 1


def is_inside(tag_ids: np.ndarray) -> np.ndarray:
    return (tag_ids != OUTSIDE) & ~is_begin(tag_ids)


def to_tag_ids(spans: SpanArray, word_count: int) -> np.ndarray:
    """Returns the tags (words,) that spell spans which don't overlap."""
    ids = np.full(word_count, OUTSIDE, np.int32)
    ids[spans.words()] = np.repeat(inside_id(spans.type), spans.lengths)
    ids[spans.start] = begin_id(spans.type)
    return ids


@lru_cache(maxsize=16)
def _label_tables(labels: tuple[str, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Returns each label's type index, or -1 for O, and (from, to) whether a label continues another."""
    types = label_types(labels)
    type_index = np.array([-1 if label == "O" else types.index(split_tag(label)[1]) for label in labels])
    is_one_entity = [
        [spans_of([before, label]) == [(split_tag(label)[1], 0, 2)] for label in labels] for before in labels
    ]
    return type_index, np.array(is_one_entity)


def read_spans(tag_ids: np.ndarray, sentence_bounds: np.ndarray, labels: Sequence[str]) -> SpanArray:
    """Returns the spans that tags (words,) spell, as `spans_of` does. The labels may be of any scheme."""
    type_index, is_one_entity = _label_tables(tuple(labels))
    continues = np.zeros(len(tag_ids) + 1, bool)
    continues[1:-1] = is_one_entity[tag_ids[:-1], tag_ids[1:]]
    continues[sentence_bounds] = False
    types = type_index[tag_ids]
    is_tagged = types >= 0
    (starts,) = (is_tagged & ~continues[:-1]).nonzero()
    (last_words,) = (is_tagged & ~continues[1:]).nonzero()
    return SpanArray(types[starts], starts, last_words + 1)
