"""Scores a redacted text against its original and its labels. It imports nothing of maskmill's."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

Label = tuple[int, int, str]
_PLACEHOLDER = re.compile(r"\[[A-Z_]+_\d+\]")


def surviving_offsets(original: str, redacted: str) -> set[int]:
    """Returns the offsets in `original` of what is still there. Raises if anything else has changed."""
    literals = [f"({re.escape(literal)})" for literal in _PLACEHOLDER.split(redacted)]
    match = re.fullmatch(".+?".join(literals), original, re.DOTALL)
    if not match:
        raise ValueError("The redacted text is not the original with placeholders in it.")
    return {offset for group in range(1, len(literals) + 1) for offset in range(*match.span(group))}


def count_leaks(
    texts: Sequence[str], labels: Iterable[Iterable[Label]], surviving: Iterable[set[int]], name_prefix: str
) -> str:
    """Returns a line of figures. Names are the labels whose type starts with `name_prefix`."""
    counts = Counter[str]()
    for text, spans, left in zip(texts, labels, surviving, strict=True):
        labelled: set[int] = set()
        leaks_name = False
        for start, end, type in spans:
            labelled.update(range(start, end))
            is_covered = not any(text[offset].isalnum() and offset in left for offset in range(start, end))
            counts.update(spans=1, covered=int(is_covered))
            if type.startswith(name_prefix):
                counts.update(names=1, covered_names=int(is_covered))
                leaks_name |= not is_covered
        others = {offset for offset, character in enumerate(text) if character.isalpha()} - labelled
        counts.update(others=len(others), masked=len(others - left), leaking=int(leaks_name))
    return (
        f"names {counts['covered_names']:,} of {counts['names']:,} "
        f"({counts['covered_names'] / counts['names']:.1%}), "
        f"documents that leak one {counts['leaking']} of {len(texts)}, "
        f"spans {counts['covered']:,} of {counts['spans']:,} ({counts['covered'] / counts['spans']:.1%}), "
        f"other letters masked {counts['masked'] / counts['others']:.2%}"
    )
