"""Spans that are labelled with the tags of a scheme, such as B-PER and I-PER, and not with types."""

from collections.abc import Collection, Sequence

from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.tags import PREFIXED_TAG, spans_of


def _are_tags(labels: Collection[str]) -> bool:
    """B-cell alone is a type, and so are E-mail and S-corp."""
    if not all(map(PREFIXED_TAG.fullmatch, labels)):
        return False
    opening = [label for label in labels if label.startswith(("B-", "I-"))]
    return bool(opening) and (len(labels) > 1 or opening[0].isupper())


def _joined(document: MarkedText) -> MarkedText:
    marks = sorted((mark for mark in document.marks if not mark.dropped), key=lambda mark: mark.start)
    pieces: list[Mark] = []
    for mark in marks:
        if pieces and any(map(str.isalnum, document.text[pieces[-1].end : mark.start])):
            pieces.append(Mark("O", pieces[-1].end, mark.start))  # Words with no label lie between.
        pieces.append(mark)
    joined = [mark for mark in document.marks if mark.dropped and mark.type != "O"]
    for type, first, after in spans_of([piece.type for piece in pieces]):
        quotes = [piece.quote for piece in pieces[first:after]]
        quote = None if None in quotes else " ".join(map(str, quotes))
        joined.append(pieces[first]._replace(type=type, end=pieces[after - 1].end, quote=quote))
    return document._replace(marks=joined)


def with_tags_joined(documents: Sequence[MarkedText]) -> Sequence[MarkedText]:
    """Returns the documents with a mark for each entity, if their labels are tags."""
    labels = {mark.type for document in documents for mark in document.marks if not mark.dropped}
    return list(map(_joined, documents)) if _are_tags(labels) else documents
