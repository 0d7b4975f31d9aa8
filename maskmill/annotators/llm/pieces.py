"""Cutting a text into pieces that an LLM labels well, at the places least likely to be inside an entity."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence

import regex

from maskmill.annotations.passage import Range
from maskmill.text.sentences import sentence_starts
from maskmill.text.splitting import GRAPHEME

# Where to cut a sentence, from the best place to the worst.
_BREAKS = [*map(regex.compile, (r"[,;:]\s|[、，；]", r"\s(?=\p{Ll})", r"\s")), GRAPHEME]
_FARTHEST_BREAK = 500  # Characters from the middle.


def size_of(text: str) -> int:
    """Returns a text's bytes in UTF-8, which follow its tokens in any script better than characters do."""
    return len(text.encode(errors="replace"))


def _cut(text: str, start: int, end: int, sentences: Sequence[int]) -> int:
    """Returns the best offset near the middle of a range at which to cut it."""
    middle = (start + end) // 2
    reach = (end - start) * 2 // 5
    cuts = sentences[bisect_left(sentences, middle - reach) : bisect_left(sentences, middle + reach)]
    reach = min(reach, _FARTHEST_BREAK)
    for pattern in _BREAKS:
        cuts = cuts or [match.end() for match in pattern.finditer(text, middle - reach, middle + reach)]
    return min(cuts, key=lambda cut: abs(cut - middle), default=middle)


def cut_into_pieces(text: str, largest: int) -> Iterator[Range]:
    """Yields ranges of at most `largest` bytes that cover all of a text but its whitespace."""
    sentences = sentence_starts(text) if size_of(text) > largest else []
    waiting = [(0, len(text))]
    while waiting:
        start, end = waiting.pop()
        if end - start > largest or size_of(text[start:end]) > largest:
            cut = _cut(text, start, end, sentences)
            waiting += [(cut, end), (start, cut)]
        elif text[start:end].strip():
            yield start, end


def halves(text: str) -> list[Range]:
    """Returns the ranges of the two halves of a text, or of the one that is not blank."""
    return list(cut_into_pieces(text, size_of(text) - 1))
