"""Fitting a tagger's rules for layout to its training text."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import get_args

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.tagging.settings import Crossings
from maskmill.text.sentences import ALL_BREAKS_INNER, Break

# The share of a type's entities that must cross a break. Fewer are taken for slips of the annotators.
_LEAST_CROSSING = 0.005
_LEAST_CROSSING_IF_ONE = 0.05
_FEW_DETACHED = 0.25
_PUNCTUATION = re.compile(r"(?:(?<=\S)|( ))[,.](?!\S)")


def find_crossed_breaks(passage: Passage) -> Iterator[tuple[str, list[Span]]]:
    """Yields each kind of break or sentence end that a passage has, with the spans that cross one."""
    offsets_by_kind = defaultdict(list)
    for kind, offset in ALL_BREAKS_INNER.find(passage.text):
        offsets_by_kind[kind].append(offset)
    for kind, offsets in offsets_by_kind.items():
        offsets = [*sorted(offsets), len(passage.text)]
        yield kind, [span for span in passage.spans if offsets[bisect_right(offsets, span.start)] < span.end]


def _is_usual(crossing: int, entities: int) -> bool:
    return crossing >= entities * (_LEAST_CROSSING if crossing > 1 else _LEAST_CROSSING_IF_ONE)


def fit_crossings(passages: Sequence[Passage], inherited: Iterable[Crossings] = ()) -> Crossings:
    """Returns the breaks that are to lie inside sentences, each with the types that may cross it.

    Those are the breaks that the entities of some type cross, and the edges of cells if there are any.
    """
    entities = Counter(span.type for passage in passages for span in passage.spans)
    crossing: dict[str, Counter[str]] = defaultdict(Counter)
    for passage in passages:
        for kind, spans in find_crossed_breaks(passage):
            crossing[kind].update(span.type for span in spans)

    types_by_kind = {
        kind: {type for type, count in counts.items() if _is_usual(count, entities[type])}
        for kind, counts in crossing.items()
    }
    for crossings in inherited:
        for kind, types in crossings.items():
            types_by_kind.setdefault(kind, set()).update(types)
    return {
        kind: tuple(sorted(types_by_kind[kind]))
        for kind in get_args(Break)
        if types_by_kind.get(kind) or (kind == "cell" and kind in types_by_kind)
    }


def has_own_spacing(passages: Iterable[Passage]) -> bool:
    """Returns whether some text is as it was typed, and not made by joining words, as in "Oslo , Norway ."

    In joined words, what follows no space is always the rest of a word. A tagger that learnt that would add
    every comma of real text to the name before it.
    """
    texts = [passage.text for passage in passages if not passage.words]
    spaces_before = [space for text in texts for space in _PUNCTUATION.findall(text)]
    return bool(texts) and spaces_before.count(" ") <= _FEW_DETACHED * len(spaces_before)
