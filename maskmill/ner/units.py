"""Documents as token ids and units. A unit is what gets a tag: a word, or a part of one."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Literal

import numpy as np

from maskmill.annotations.passage import Documents, Passage
from maskmill.ner.word_tokens import divided_words, whole_words
from maskmill.text.splitting import BERT_WORD, SENTENCE_END, WORD, join_words
from maskmill.tokenizer.tokenizer import Tokenizer

UnitKind = Literal["given", "words", "tokens"]
"""`words`: what `WORD` finds, with the runs of unspaced scripts divided at their tokens.
`tokens`: the same, with every word divided.
`given`: a file's own words or else BERT's, and no sentence splitting. Public taggers were trained so.
"""


@dataclass(frozen=True)
class Units:
    """Some documents end to end. An `edges` array has the first unit of each part, and then their count."""

    ids: np.ndarray  # (tokens,)
    firsts: np.ndarray  # (units + 1,): the token that each unit starts at
    starts: np.ndarray  # (units,): in characters, counted through all the passages
    ends: np.ndarray  # (units,)
    passage_starts: np.ndarray  # (passages + 1,): in characters, likewise
    sentence_edges: np.ndarray
    document_edges: np.ndarray


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The numbers of several ranges, end to end."""
    return np.arange(lengths.sum()) + np.repeat(starts - (np.cumsum(lengths) - lengths), lengths)


def _sizes(lists: Iterable[Sequence[object]]) -> np.ndarray:
    return np.fromiter(map(len, lists), np.int64)


def _take(lists: Sequence[Sequence[int]], which: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The chosen lists end to end, and the length of each."""
    sizes, values = _sizes(lists), np.fromiter(chain.from_iterable(lists), np.int32)
    return values[ranges((np.cumsum(sizes) - sizes)[which], sizes[which])], sizes[which]


def _words(passage: Passage, kind: UnitKind) -> Iterable[tuple[str, int]]:
    if kind == "given" and passage.words:
        return zip((word or " " for word in passage.words), join_words(passage.words)[1], strict=True)
    pattern = BERT_WORD if kind == "given" else WORD
    return ((match[0], match.start()) for match in pattern.finditer(passage.text))


def _sentence_starts(passages: Sequence[Passage], bases: Sequence[int], kind: UnitKind) -> Iterator[int]:
    yield from bases
    if kind != "given":
        for passage, base in zip(passages, bases, strict=False):
            yield from (base + match.end() for match in SENTENCE_END.finditer(passage.text))


def to_units(documents: Documents, tokenizer: Tokenizer, kind: UnitKind) -> Units:
    passages = list(chain.from_iterable(documents))
    bases = list(accumulate((len(passage.text) for passage in passages), initial=0))
    numbers: dict[str, int] = {}  # Each distinct word is tokenized once.
    found = (
        (numbers.setdefault(word, len(numbers)), base + start)
        for passage, base in zip(passages, bases, strict=False)
        for word, start in _words(passage, kind)
    )
    which, word_starts = np.fromiter(chain.from_iterable(found), np.int64).reshape(-1, 2).T
    words = list(numbers)
    tokenized = (
        whole_words(words, tokenizer)
        if kind == "given"
        else divided_words(words, tokenizer, kind == "tokens")
    )

    ids, token_counts = _take([word.ids for word in tokenized], which)
    firsts, unit_counts = _take([word.firsts for word in tokenized], which)
    firsts = firsts + np.repeat(np.cumsum(token_counts) - token_counts, unit_counts)
    starts = _take([word.starts for word in tokenized], which)[0] + np.repeat(word_starts, unit_counts)
    ends = np.roll(starts, -1)
    ends[np.cumsum(unit_counts) - 1] = word_starts + _sizes(words)[which]

    passage_starts = np.array(bases)
    sentence_starts = list(_sentence_starts(passages, bases, kind))
    document_starts = passage_starts[np.append(0, np.cumsum(_sizes(documents)))]
    edges = (np.unique(np.searchsorted(starts, some)) for some in (sentence_starts, document_starts))
    return Units(ids, np.append(firsts, len(ids)), starts, ends, passage_starts, *edges)
