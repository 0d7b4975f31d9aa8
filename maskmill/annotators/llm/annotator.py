"""Labelling documents with an LLM: in pieces, many at once, and never asking what has been answered."""

import threading
from collections import Counter, deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakValueDictionary

from maskmill.annotations.tags import Span
from maskmill.annotators.llm.answers import Answer, AnswerStore, parse_quotes
from maskmill.annotators.llm.client import ChatClient, NoAnswer, Refused, TooLong
from maskmill.annotators.llm.prompts import Prompter, Request
from maskmill.annotators.llm.quotes import Quote, place_quotes
from maskmill.base.errors import InputError, RunError
from maskmill.tagging.entity import Entity

_READ_AHEAD = 64  # Pieces for each thread. The other threads go on with them while one request is slow.
_MOST_FAILURES_IN_A_ROW = 20


@dataclass
class Labels:
    """What became of a document, or of a piece of it."""

    spans: list[Span] = field(default_factory=list)
    # Of `reused` answers, and of quotes that are `unplaced` or of `unknown_types`.
    counts: Counter[str] = field(default_factory=Counter)
    failure: NoAnswer | None = None  # With one, `spans` say nothing.

    def entities(self, text: str) -> list[Entity]:
        """Returns the spans as entities. An LLM gives no probability, so each has the score 1."""
        return [Entity(type, text[start:end], start, end, 1.0) for type, start, end in self.spans]


class _Piece(NamedTuple):
    labels: Future[Labels] | None  # A blank document has one piece, and no request.
    is_last: bool


class _Run:
    """One pass over some documents, with a connection and threads of its own."""

    def __init__(self, prompter: Prompter, store: AnswerStore, client: ChatClient) -> None:
        self._prompter = prompter
        self._store = store
        self._client = client
        self._locks = WeakValueDictionary[str, threading.Lock]()
        self._making_lock = threading.Lock()

    def _ask(self, request: Request) -> Answer:
        """Returns the server's answer, or raises `NoAnswer`. One that is malformed is asked for once more."""
        for _ in range(2):
            try:
                reply = self._client.ask(request.messages)
            except TooLong as error:
                if request.can_be_halved:
                    return Answer(None)
                raise InputError(
                    f"{error}\nNot even a few words fit beside the prompt. Give the model a longer context, "
                    "or shorten --types."
                ) from None
            if not reply.is_cut_short and (quotes := parse_quotes(reply.content)) is not None:
                return Answer(quotes)
            if reply.is_cut_short and request.can_be_halved:
                return Answer(None)
            if reply.is_cut_short:
                raise NoAnswer("the answer was cut short, even for a few words")
        raise NoAnswer("the answer was not JSON in the form that was asked for")

    def _answer(self, request: Request, labels: Labels) -> Answer:
        """Returns the stored answer, or gets and stores one. A thread with the same request waits for it."""
        with self._making_lock:
            lock = self._locks.setdefault(request.key, threading.Lock())
        with lock:
            answer = self._store.get(request.key)
            if answer is None:
                answer = self._ask(request)
                self._store.put(request.key, answer)
            else:
                labels.counts["reused"] += 1
        return answer

    def _add_spans(self, request: Request, labels: Labels) -> None:
        quotes = self._answer(request, labels).quotes
        if quotes is None:
            for half in request.halves():
                self._add_spans(half, labels)
            return
        type_named = self._prompter.instructions.type_named
        typed = [Quote(quote.text, type) for quote in quotes if (type := type_named(quote.type))]
        spans = place_quotes(request.text, typed)
        labels.spans += [Span(type, request.start + start, request.start + end) for type, start, end in spans]
        labels.counts.update(unknown_types=len(quotes) - len(typed), unplaced=len(typed) - len(spans))

    def label_piece(self, request: Request) -> Labels:
        labels = Labels()
        try:
            self._add_spans(request, labels)
        except NoAnswer as failure:
            labels.failure = failure
        except Exception as error:  # Such as a full disk. Further answers would be paid for and lost.
            self._client.stop(error)
            raise
        return labels

    def submit(self, texts: Iterable[str], pool: ThreadPoolExecutor) -> Iterator[_Piece]:
        """Starts each piece as it is yielded."""
        for text in texts:
            requests = self._prompter.requests(text)
            if not requests:
                yield _Piece(None, True)
            for request in requests:
                # The context holds the job's settings for buckets, which the store needs.
                labels = pool.submit(copy_context().run, self.label_piece, request)
                yield _Piece(labels, request is requests[-1])


def _read_ahead(pieces: Iterable[_Piece], count: int) -> Iterator[_Piece]:
    started = deque[_Piece]()
    for piece in pieces:
        started.append(piece)
        if len(started) > count:
            yield started.popleft()
    yield from started


def _joined(pieces: Iterable[_Piece]) -> Iterator[Labels]:
    """Yields the labels of each document. Stops the job if nothing but errors comes any more."""
    document = Labels()
    failures_in_a_row = 0
    for future, is_last in pieces:
        piece = future.result() if future else Labels()
        document.spans += piece.spans
        document.counts += piece.counts
        document.failure = document.failure or piece.failure
        if future:
            is_error = piece.failure is not None and not isinstance(piece.failure, Refused)
            failures_in_a_row = failures_in_a_row + 1 if is_error else 0
        if failures_in_a_row == _MOST_FAILURES_IN_A_ROW:
            raise RunError(
                f"{failures_in_a_row} requests in a row failed, the last because {piece.failure}. "
                "Check the server and the model, and run the command again."
            )
        if is_last:
            yield document
            document = Labels()


@dataclass(frozen=True)
class LLMAnnotator:
    """An `Annotator` that asks an LLM. It holds no key and no connection, so it can be sent to a worker."""

    endpoint: str
    prompter: Prompter
    store: AnswerStore
    concurrency: int
    timeout: float

    @property
    def types(self) -> list[str]:
        return self.prompter.instructions.types

    def label(self, texts: Iterable[str], usage: Counter[str]) -> Generator[Labels, None, None]:
        """Yields the labels of each text in turn. At the end, adds the requests and tokens to `usage`.

        However it ends, it first waits for the requests that are under way, and stores their answers.
        """
        schema = self.prompter.instructions.answer_schema()
        client = ChatClient(self.endpoint, self.prompter.llm, schema, self.timeout)
        with closing(client), ThreadPoolExecutor(self.concurrency) as pool:
            pieces = _Run(self.prompter, self.store, client).submit(texts, pool)
            try:
                yield from _joined(_read_ahead(pieces, _READ_AHEAD * self.concurrency))
            finally:
                client.stop()
                pool.shutdown(cancel_futures=True)
        usage.update(client.counts)

    def annotate(self, texts: Sequence[str]) -> list[list[Entity]]:
        """Returns the entities of each text. Raises `RunError` if one could not be labelled."""
        labelled = list(self.label(texts, Counter()))
        for index, labels in enumerate(labelled):
            if labels.failure:
                raise RunError(f"The text at index {index} was not labelled, because {labels.failure}.")
        return [labels.entities(text) for text, labels in zip(texts, labelled, strict=True)]
