"""Choosing the texts most worth labelling from a stream, in bounded memory."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from maskmill.annotations.tags import Span
from trainer.ner.data.seen_text import text_hash

_WORDS_PER_TASK = 10  # Opening a task costs as much as reading this many words, so fragments don't win.
_REPEAT_DISCOUNT = 0.25  # What is left of a word's value for each chosen text that already has it.
_SMALLEST_POOL = 500


class Candidate(NamedTuple):
    """A text that could be labelled, with what the tagger makes of it."""

    id: str  # Of its document.
    start: int  # Its offset in that document.
    text: str
    spans: Sequence[Span]  # The tagger's entities.
    word_count: int
    uncertainty: dict[str, float]  # For each distinct word that the tagger is unsure of, from 0 to 1.


def _value(candidate: Candidate, times_chosen: Counter[str]) -> float:
    """Returns the uncertainty that a text adds to the earlier choices, for each word to be read."""
    gain = sum(
        uncertainty * _REPEAT_DISCOUNT ** times_chosen[word]
        for word, uncertainty in candidate.uncertainty.items()
    )
    return gain / (candidate.word_count + _WORDS_PER_TASK)


def choose_greedily(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """Returns up to `count` candidates, each the most valuable once those before it are chosen.

    A choice only lowers the others' values. So an old value is an upper bound, and only the candidate at
    the top of the heap needs a new one (the lazy greedy algorithm).
    """
    times_chosen = Counter[str]()
    heap = [(-_value(candidate, times_chosen), index) for index, candidate in enumerate(candidates)]
    heapq.heapify(heap)
    choices: list[Candidate] = []
    while heap and len(choices) < count:
        _, index = heapq.heappop(heap)
        value = _value(candidates[index], times_chosen)
        if heap and (-value, index) > heap[0]:
            heapq.heappush(heap, (-value, index))
        else:
            choices.append(candidates[index])
            times_chosen.update(candidates[index].uncertainty.keys())
    return choices


def choose_from_stream(candidates: Iterable[Candidate], count: int) -> list[Candidate]:
    """Returns up to `count` distinct texts, the most valuable first, with only a pool of them in memory.

    A full pool is halved by the same greedy rule, so near-copies of one uncertain text can't flood it.
    """
    pool_size = max(2 * count, _SMALLEST_POOL)
    pool: dict[int, Candidate] = {}
    for candidate in candidates:
        pool.setdefault(text_hash(candidate.text), candidate)
        if len(pool) == 2 * pool_size:
            kept = choose_greedily(list(pool.values()), pool_size)
            pool = {text_hash(each.text): each for each in kept}
    return choose_greedily(list(pool.values()), count)
