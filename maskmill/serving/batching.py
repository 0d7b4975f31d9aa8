"""Running the texts of concurrent requests together, which is faster than one request at a time."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable
from itertools import islice
from typing import Generic, NamedTuple, TypeVar

Result = TypeVar("Result")

# One can be in the network while the other is split, and a huge request blocks no other.
_BATCHES_AT_ONCE = 2
_CHARACTERS_IN_BATCH = 100_000


class _Waiting(NamedTuple):
    texts: list[str]
    results: asyncio.Future


class Batcher(Generic[Result]):
    """Calls `function` in threads, on what has arrived meanwhile. A lone request never waits for others."""

    def __init__(self, function: Callable[[list[str]], Iterable[Result]]) -> None:
        self._function = function
        self._waiting = deque[_Waiting]()
        self._workers: set[asyncio.Task[None]] = set()

    async def run(self, texts: list[str]) -> list[Result]:
        """Returns the result for each text."""
        results = asyncio.get_running_loop().create_future()
        self._waiting.append(_Waiting(texts, results))
        self._workers = {worker for worker in self._workers if not worker.done()}
        if len(self._workers) < _BATCHES_AT_ONCE:
            self._workers.add(asyncio.create_task(self._work()))
        return await results

    def _next_batch(self) -> list[_Waiting]:
        batch = [self._waiting.popleft()]
        characters = sum(map(len, batch[0].texts))
        while self._waiting:
            characters += sum(map(len, self._waiting[0].texts))
            if characters > _CHARACTERS_IN_BATCH:
                break
            batch.append(self._waiting.popleft())
        return batch

    def _results_of(self, batch: list[_Waiting]) -> list[list[Result] | Exception]:
        """Returns each request's results. An error reaches only the request that causes it."""
        try:
            results = iter(self._function([text for request in batch for text in request.texts]))
            return [list(islice(results, len(request.texts))) for request in batch]
        except Exception as error:
            return [error] if len(batch) == 1 else [self._results_of([request])[0] for request in batch]

    async def _work(self) -> None:
        while self._waiting:
            batch = self._next_batch()
            outcomes = await asyncio.to_thread(self._results_of, batch)
            for request, outcome in zip(batch, outcomes, strict=True):
                if request.results.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    request.results.set_exception(outcome)
                else:
                    request.results.set_result(outcome)
