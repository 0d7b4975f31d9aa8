"""Tagging schemes. Whatever the scheme, tags mean spans, and spans are what is trained on and scored."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

PREFIXED_TAG = re.compile(r"O|[BIESLUM]-\S.*|[BIESLUM]")
_AS_IOBES = {"L": "E", "U": "S", "M": "I"}
_UNTYPED = "_"
# The prefixes of the first, a middle and the last word of an entity, and of its only word.
_PREFIXES = {"IO": "IIII", "IOB1": "IIII", "IOB2": "BIIB", "IOBES": "BIES", "BILOU": "BILU", "BMES": "BMES"}


class Span(NamedTuple):
    """Counted in words or characters."""

    type: str
    start: int
    end: int  # One past the last.


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str]:
    """Returns the prefix and the type. A tag that is only a type, such as PER, is in the IO scheme."""
    if not PREFIXED_TAG.fullmatch(tag):
        return "I", tag
    return tag[0], tag[2:] or _UNTYPED


def spans_of(tags: Sequence[str]) -> list[Span]:
    """Returns the spans that tags spell. As in conlleval, an I- that continues nothing starts an entity."""
    spans: list[Span] = []
    is_open = False
    for at, tag in enumerate(tags):
        if tag == "O":
            is_open = False
            continue
        prefix, kind = split_tag(tag)
        prefix = _AS_IOBES.get(prefix, prefix)
        if is_open and prefix in "IE" and spans[-1].type == kind:
            spans[-1] = Span(kind, spans[-1].start, at + 1)
        else:
            spans.append(Span(kind, at, at + 1))
        is_open = prefix in "BI"
    return spans


def tags_of(spans: Iterable[Span], length: int, scheme: str = "IOB2") -> list[str]:
    """Returns the tags that spell the spans. Between two of one type, IO borrows the B- of IOB1."""
    tags = ["O"] * length
    first, middle, last, only = list(_PREFIXES[scheme])
    for kind, start, end in spans:
        prefixes = [only] if end - start == 1 else [first, *middle * (end - start - 2), last]
        if first == "I" and start and tags[start - 1][2:] == kind:
            prefixes[0] = "B"
        tags[start:end] = [f"{prefix}-{kind}" for prefix in prefixes]
    return tags


def find_scheme(sentences: Sequence[Sequence[str]]) -> str:
    prefixes = {split_tag(tag)[0] for tag in {tag for tags in sentences for tag in tags}}
    for scheme, telling in (("BILOU", "LU"), ("BMES", "M"), ("IOBES", "ES")):
        if prefixes & set(telling):
            return scheme
    if "B" not in prefixes:
        return "IO"
    opened_by_b = [tags[span.start][0] == "B" for tags in sentences for span in spans_of(tags)]
    b_only_parts = all(
        at and tags[at - 1][2:] == tag[2:]
        for tags in sentences
        for at, tag in enumerate(tags)
        if tag[0] == "B"
    )
    return "IOB1" if b_only_parts and not all(opened_by_b) else "IOB2"


def covering(spans: Iterable[Span], starts: Sequence[int], ends: Sequence[int]) -> list[Span]:
    """Converts sorted spans of characters to spans of the words that they touch, which have these offsets.

    A span is left out if it touches none, or none that the span before it has not taken.
    """
    covered: list[Span] = []
    for kind, start, end in spans:
        first = max(bisect_right(ends, start), covered[-1].end if covered else 0)
        if first < (after := bisect_left(starts, end)):
            covered.append(Span(kind, first, after))
    return covered


def label_types(labels: Iterable[str]) -> list[str]:
    """Returns the entity types of some tags, sorted."""
    return sorted({split_tag(label)[1] for label in labels if label != "O"})


def iob2_labels(types: Iterable[str]) -> list[str]:
    return ["O", *(f"{prefix}-{kind}" for kind in sorted(types) for prefix in "BI")]
