"""A former name, until its last user has moved."""

from collections.abc import Iterator

from pipeline.corpus.document import Document, in_pieces
from pipeline.corpus.tally import Tally


def clean_pieces(text: str) -> Iterator[str]:
    return (each.text for each in in_pieces([Document("", text)], Tally()))
