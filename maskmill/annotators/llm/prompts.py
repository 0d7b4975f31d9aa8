"""The requests that a document takes, and what they will cost."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maskmill.annotators.llm.answers import AnswerStore
from maskmill.annotators.llm.examples import ExamplePool
from maskmill.annotators.llm.instructions import Instructions, Message
from maskmill.annotators.llm.pieces import cut_into_pieces, halves, size_of
from maskmill.outputs.origin import key_of

_LARGEST_PIECE = 2500  # Bytes. With its examples and its answer, it fits a context of 4,096 tokens.
_SMALLEST_TO_HALVE = 40
_BYTES_PER_TOKEN = 4
_TOKENS_AROUND_MESSAGE = 4
_TOKENS_OF_EMPTY_ANSWER = 6


@dataclass(frozen=True)
class Prompter:
    llm: str
    instructions: Instructions
    examples: ExamplePool

    def requests(self, document: str) -> list["Request"]:
        """Returns a request for each piece of a document."""
        allowed = self.examples.allowed_for(document)
        ranges = cut_into_pieces(document, _LARGEST_PIECE)
        return [Request(self, document[start:end], start, allowed) for start, end in ranges]

    def estimate(self, document: str, store: AnswerStore, seen: set[str]) -> Counter[str]:
        """Returns how many `requests` a document would send or have `reused`, and roughly their tokens.

        An answer is taken to have half the tokens of its text. Adds the requests' keys to those `seen`.
        """
        counts = Counter[str]()
        waiting = self.requests(document)
        while waiting:
            request = waiting.pop()
            answer = store.get(request.key)
            if answer and answer.quotes is None:
                waiting += request.halves()
            if answer or request.key in seen:
                counts["reused"] += 1
                continue
            seen.add(request.key)
            counts["requests"] += 1
            for message in request.messages:
                counts["prompt_tokens"] += _TOKENS_AROUND_MESSAGE + _tokens_of(message["content"])
            counts["completion_tokens"] += _TOKENS_OF_EMPTY_ANSWER + _tokens_of(request.text) // 2
        return counts


def _tokens_of(text: str) -> int:
    return size_of(text) // _BYTES_PER_TOKEN


@dataclass(frozen=True, eq=False)
class Request:
    """The question about one piece of a document."""

    prompter: Prompter
    text: str
    start: int  # In the document.
    allowed_examples: np.ndarray

    @cached_property
    def messages(self) -> list[Message]:
        examples = self.prompter.examples.choose(self.text, self.allowed_examples)
        return self.prompter.instructions.messages(self.text, examples)

    @cached_property
    def key(self) -> str:
        """Names the answer. It leaves out the endpoint, as a local server's port may change between runs."""
        return key_of(self.prompter.llm, self.messages)

    @property
    def can_be_halved(self) -> bool:
        return size_of(self.text) >= _SMALLEST_TO_HALVE

    def halves(self) -> list["Request"]:
        return [
            Request(self.prompter, self.text[start:end], self.start + start, self.allowed_examples)
            for start, end in halves(self.text)
        ]
