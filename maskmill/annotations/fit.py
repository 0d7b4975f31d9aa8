"""Refusing a file whose offsets were counted through another text."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from maskmill.annotations.marks import Mark, MarkedText, cuts_a_word, is_misquoted, is_outside
from maskmill.base.errors import InputError
from maskmill.base.terminal import log

EXAMPLES = 3  # Shown of each kind of fault.
_FEWEST_TO_SUSPECT = 5  # Spans inside words, in a document. Fewer may be a labeller's choice.
_CURE = (
    "Export the annotations again, with the very text that was labelled. A start counts from 0, and an end "
    "lies one past the last character."
)


def describe(document: MarkedText, mark: Mark) -> str:
    found = document.text[mark.start : mark.end]
    quoted = f" for {mark.quote[:60]!r}" if mark.quote and is_misquoted(document.text, mark) else ""
    return f"{document.place}: {mark.type} at {mark.start}-{mark.end} is {found[:60]!r}{quoted}"


class _Misfit(NamedTuple):
    document: MarkedText
    mark: Mark
    trouble: str


def _misfits(document: MarkedText) -> Iterator[_Misfit]:
    text = document.text
    for mark in document.marks:
        if mark.dropped:
            continue
        if is_outside(text, mark):
            yield _Misfit(document, mark, "don't lie within the text")
        elif is_misquoted(text, mark):
            yield _Misfit(document, mark, "miss their quote")
        elif mark.quote is None and cuts_a_word(text, mark):
            yield _Misfit(document, mark, "end inside words")


def check_fit(path: str, documents: Sequence[MarkedText]) -> None:
    """Refuse a file whose offsets are mostly for another text. Warn of a few odd documents."""
    used = [document for document in documents if not document.dropped]
    by_document = [list(_misfits(document)) for document in used]
    span_count = sum(not mark.dropped for document in used for mark in document.marks)
    misfits = [misfit for own in by_document for misfit in own]
    if 2 * len(misfits) > span_count:
        document, mark, trouble = misfits[0]
        raise InputError(
            f"{path}, {describe(document, mark)}. {len(misfits):,} of {span_count:,} spans {trouble}. {_CURE}"
        )

    odd = []
    for document, own in zip(used, by_document, strict=True):
        mostly_misfits = len(own) >= _FEWEST_TO_SUSPECT and 2 * len(own) > len(document.marks)
        if mostly_misfits or any(is_outside(document.text, misfit.mark) for misfit in own):
            odd.append(own[0])
    if odd:
        listed = "".join(f"\n  {describe(document, mark)}" for document, mark, _ in odd[:EXAMPLES])
        log.warning(
            f"The offsets of {len(odd):,} documents of {path} don't seem to fit their text. Check:{listed}"
        )
