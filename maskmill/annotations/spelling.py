"""The ways in which files write a tag: B-PER, B_PER, PER-B, PER_B, or PER alone."""

import re
from collections.abc import Collection

OUTSIDE = ("O", "-", "_")
_AFFIXED = [
    re.compile(r"(?P<prefix>[BIESLUM])(?:-(?P<type>\S.*))?"),
    re.compile(r"(?P<prefix>[BIESLUM])_(?P<type>\S.*)"),
    re.compile(r"(?P<type>[^\W\d]\S*)[-_](?P<prefix>[BIESLUM])"),
]
_BARE = re.compile(r"(?![A-Za-z][-_]|.*[-_][BIES]$)(?P<prefix>)(?P<type>[^\W\d]\S*)")


def is_affixed(tag: str) -> bool:
    return any(spelling.fullmatch(tag) for spelling in _AFFIXED)


def is_typed(tag: str) -> bool:
    return len(tag) > 1 and is_affixed(tag)


def normalize_tags(tags: Collection[str]) -> dict[str, str]:
    """The tags in the usual spelling. A file keeps to one, so those that are in another are left out."""
    inside = [tag for tag in tags if tag not in OUTSIDE]
    spellings = _AFFIXED if any(map(is_affixed, inside)) else [_BARE]
    matches = max(([m for m in map(spelling.fullmatch, inside) if m] for spelling in spellings), key=len)
    usual = {match[0]: "-".join(filter(None, match.group("prefix", "type"))) for match in matches}
    return dict.fromkeys(OUTSIDE, "O") | usual
