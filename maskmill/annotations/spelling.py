"""The ways in which files write a tag: B-PER, B_PER, PER-B, PER_B, or PER alone."""

import re
import unicodedata
from collections.abc import Collection

OUTSIDE = ("O", "-", "_")
_AFFIXED = [
    re.compile(r"(?P<prefix>[BIESLUM])(?:-\s*(?P<type>\S.*))?", re.DOTALL),
    re.compile(r"(?P<prefix>[BIESLUM])_(?P<type>\S.*)"),
    re.compile(r"(?P<type>[^\W\d]\S*)[-_](?P<prefix>[BIESLUM])"),
]
_BARE = re.compile(r"(?![A-Za-z][-_]|.*[-_][BIES]$)(?P<prefix>)(?P<type>[^\W\d]\S*)")


def clean_type(type: str) -> str:
    """Returns an entity type in one Unicode form, with single spaces, so that look-alikes are one type."""
    return " ".join(unicodedata.normalize("NFC", type).split())


def is_affixed(tag: str) -> bool:
    return any(spelling.fullmatch(tag) for spelling in _AFFIXED)


def is_typed(tag: str) -> bool:
    return len(tag) > 1 and is_affixed(tag)


def normalize_tags(tags: Collection[str]) -> dict[str, str]:
    """Returns each tag as in B-PER. A file keeps to one spelling, so tags in another are left out."""
    inside = [tag for tag in tags if tag not in OUTSIDE]
    spellings = _AFFIXED if any(map(is_affixed, inside)) else [_BARE]
    matches_by_spelling = ([match for tag in inside if (match := each.fullmatch(tag))] for each in spellings)
    normalized = dict.fromkeys(OUTSIDE, "O")
    for match in max(matches_by_spelling, key=len):
        parts = [match["prefix"], clean_type(match["type"] or "")]
        normalized[match[0]] = "-".join(filter(None, parts))
    return normalized
