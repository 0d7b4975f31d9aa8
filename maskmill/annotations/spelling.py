"""The ways in which files write a tag: B-PER, B_PER, PER-B, PER_B, or PER alone."""

import re
import unicodedata
from collections.abc import Collection, Sequence

OUTSIDE = ("O", "-", "_")
_AFFIXED = [
    re.compile(r"(?P<prefix>[BIESLUM])(?:-\s*(?P<type>\S.*))?", re.DOTALL),
    re.compile(r"(?P<prefix>[BIESLUM])_(?P<type>\S.*)"),
    re.compile(r"(?P<type>[^\W\d]\S*)[-_](?P<prefix>[BIESLUM])"),
]
_BARE = re.compile(r"(?![bi][-_])[^\W\d]\S*")


def clean_type(type: str) -> str:
    """Returns an entity type in one Unicode form, with single spaces, so that look-alikes are one type."""
    return " ".join(unicodedata.normalize("NFC", type).split())


def is_affixed(tag: str) -> bool:
    return any(spelling.fullmatch(tag) for spelling in _AFFIXED)


def is_typed(tag: str) -> bool:
    return len(tag) > 1 and is_affixed(tag)


def _are_bare(tags: Collection[str], affixed: Sequence[re.Match[str]]) -> bool:
    """Returns whether the tags are types alone, though some look affixed, as E-mail and B-cell do."""
    prefixes = {match["prefix"] for match in affixed}
    if prefixes <= set("ELM"):  # No entity could open.
        return True
    types = [match["type"] or "" for match in affixed]
    plain = [tag for tag in tags if not is_affixed(tag)]
    if not plain or len({*types, *plain}) < len(types) + len(plain):
        return False
    return prefixes.isdisjoint("BI") or all(type.islower() for type in types)


def normalize_tags(tags: Collection[str]) -> dict[str, str]:
    """Returns each tag as in B-PER. A file keeps to one spelling, so tags in another are left out."""
    inside = [tag for tag in tags if tag not in OUTSIDE]
    matches_by_spelling = ([match for tag in inside if (match := each.fullmatch(tag))] for each in _AFFIXED)
    affixed = max(matches_by_spelling, key=len)
    normalized = dict.fromkeys(OUTSIDE, "O")
    if _are_bare(inside, affixed):
        return normalized | {tag: f"I-{clean_type(tag)}" for tag in inside if _BARE.fullmatch(tag)}
    for match in affixed:
        parts = [match["prefix"], clean_type(match["type"] or "")]
        normalized[match[0]] = "-".join(filter(None, parts))
    return normalized
