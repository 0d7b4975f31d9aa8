"""Counting the documents that a worker has done, for the progress that a local run shows."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from maskmill.corpus.document import Document

_CHARACTERS_PER_TOKEN = 4


class Progress(NamedTuple):
    documents: int  # Done since the last message.


class _Meter:
    """This process's count. A worker of a local run does one task at a time, and has a listener."""

    def __init__(self) -> None:
        self.documents = 0
        self.listener: Callable[[Progress], None] = lambda _: None
        self._lock = threading.Lock()  # A model may score in several threads.
        self._documents_per_token = 0.0
        self._estimate = 0.0
        self._most = 0

    def _advance_to(self, documents: int) -> None:
        if documents > self.documents:
            self.listener(Progress(documents - self.documents))
            self.documents = documents

    def add(self, documents: int) -> None:
        """Count documents that are done."""
        self._advance_to(self.documents + documents)

    @contextmanager
    def working_on(self, batch: Sequence[Document]) -> Iterator[None]:
        """Count the batch when the block ends. Until then, `scored` estimates how much of it is done."""
        characters = sum(len(document.text) for document in batch)
        self._documents_per_token = _CHARACTERS_PER_TOKEN * len(batch) / max(1, characters)
        self._estimate = self.documents
        self._most = self.documents + len(batch)
        yield
        self._advance_to(self._most)

    def scored(self, tokens: int) -> None:
        """Note a model's work. A large one takes minutes over a batch, whose sentences it sorts by length."""
        with self._lock:
            self._estimate += tokens * self._documents_per_token
            self._advance_to(min(int(self._estimate), self._most - 1))


meter = _Meter()
