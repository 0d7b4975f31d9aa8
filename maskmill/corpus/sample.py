"""The sample of `--max-words`: whole documents, in the order of a hash of their text, while they fit.

A larger sample contains a smaller one, whatever the names, the order and the format of the files.
"""

import hashlib
import heapq
from collections.abc import Iterable
from dataclasses import dataclass

from maskmill.base.errors import InputError
from maskmill.corpus.document import Document
from maskmill.text.splitting import UNSPACED

_HASH_BYTES = 6  # Any JSON reader can hold a number of this size.
_HASHES = 1 << 8 * _HASH_BYTES


def count_words(text: str) -> int:
    """Return the number of runs between spaces. In a script with no spaces, each character is a word."""
    return len((text if text.isascii() else UNSPACED.sub(" _ ", text)).split())


def _hash(document: Document) -> int:
    text = document.text.strip().replace("\r\n", "\n").encode(errors="replace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=_HASH_BYTES).digest())


@dataclass(frozen=True)
class Sample:
    """The documents whose hash is below `limit`, and by default all. Ask with `document in sample`."""

    limit: int = _HASHES

    @property
    def share(self) -> float:
        """About what part of the documents it holds."""
        return self.limit / _HASHES

    def __contains__(self, document: Document) -> bool:
        return self.limit == _HASHES or (self.limit > 0 and _hash(document) < self.limit)

    @staticmethod
    def choose(documents: Iterable[Document], max_words: int | None) -> "Sample":
        """Return the largest sample of at most `max_words` words. Without that limit, nothing is read."""
        if max_words is None:
            return Sample()
        limit = _HASHES
        chosen: list[tuple[int, int]] = []  # A heap of (-hash, words): the last of the sample comes first.
        words = 0
        for document in documents:
            if (hash := _hash(document)) < limit and (count := count_words(document.text)):
                heapq.heappush(chosen, (-hash, count))
                words += count
            while words > max_words or (chosen and -chosen[0][0] == limit):  # Copies leave together.
                negated_hash, count = heapq.heappop(chosen)
                limit = -negated_hash
                words -= count
        if not chosen and limit < _HASHES:
            raise InputError(
                f"--max-words {max_words:,} is too few: a sample takes whole documents, and the first is "
                "longer. Raise it, or cut the documents smaller with --documents."
            )
        return Sample(limit)
