"""Keeping rare words out of a vocabulary, which ships with the model. A rare word is often a name."""

from collections.abc import Collection, Mapping, Set
from dataclasses import replace

from maskmill.corpus.options import CorpusOptions

_MANY_FILES = 25


def one_document_per_file(reading: CorpusOptions, file_sizes: Collection[int]) -> CorpusOptions:
    """Return options that read a corpus of many text files as a document each, unless --documents is given.

    Otherwise a name that recurs in the paragraphs of one person's file would pass for a common word.
    """
    has_many_files = len(file_sizes) >= _MANY_FILES and max(file_sizes) <= sum(file_sizes) / 5
    return replace(reading, documents="file") if has_many_files and reading.documents == "auto" else reading


class PieceFilter:
    """Allows the pieces that are part of a common word, and are not themselves a rare word."""

    def __init__(self, counts: Mapping[str, int], rare: Set[str]) -> None:
        self._rare = rare
        # With the commonest first, most searches end early.
        common = sorted(counts.keys() - rare, key=counts.__getitem__, reverse=True)
        self._common = "".join(f" {word}" for word in common)

    def allows(self, piece: str) -> bool:
        if piece.startswith("##"):
            return piece[2:] in self._common
        return piece not in self._rare and f" {piece}" in self._common
