"""Choosing the labelled examples that are most like a text, and never one from that text's document."""

import math
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import regex

from maskmill.annotations.passage import Documents, Passage
from maskmill.annotators.llm.pieces import cut_into_pieces, size_of
from maskmill.annotators.llm.quotes import Quote
from maskmill.text.sentences import sentence_starts
from maskmill.text.splitting import UNSPACED

_MOST_EXAMPLES = 5
_LARGEST_EXAMPLE = 600  # Bytes.
_SMALLEST_BUDGET = 1000  # Bytes of examples. A longer text gets as many as it has itself.
_NEIGHBOURS = 10  # Sentences on each side that may be of one document, in a file that marks none.
_TELLING_SENTENCE = 30  # Bytes of letters. Unrelated documents share shorter sentences by chance.
_TERM = regex.compile(rf"(?V1){UNSPACED.pattern}|[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED.pattern}]+")


class Example(NamedTuple):
    text: str
    quotes: list[Quote]


def _terms(text: str) -> list[str]:
    """Returns a text's words in lower case, or its characters where the script has no spaces."""
    return _TERM.findall(unicodedata.normalize("NFKC", text).casefold())


def _letters(text: str) -> str:
    """Returns what stays of a text however it is tokenized or spaced."""
    return "".join(_terms(text))


def _sentences(text: str) -> set[str]:
    return {_letters(text[start:end]) for start, end in pairwise([0, *sentence_starts(text), len(text)])}


def _excerpts(passage: Passage) -> Iterator[Example]:
    """Yields the short pieces of a passage in which every label is known and whole."""
    text = passage.text
    for start, end in cut_into_pieces(text, _LARGEST_EXAMPLE):
        spans = [span for span in passage.spans if span.start < end and span.end > start]
        cuts_a_span = any(span.start < start or span.end > end for span in spans)
        has_unknown = any(first < end and last > start for first, last in passage.unknown)
        if not cuts_a_span and not has_unknown:
            quotes = [Quote(text[span.start : span.end], span.type) for span in spans]
            yield Example(text[start:end].strip(), quotes)


def _passages_of_same_document(documents: Documents) -> Iterator[range]:
    """Yields for each passage the numbers of the passages that are, or may be, of its document."""
    if len(documents) == 1:
        count = len(documents[0])
        reach = min(_NEIGHBOURS, count // 4)
        yield from (range(max(0, at - reach), min(count, at + reach + 1)) for at in range(count))
        return
    first = 0
    for document in documents:
        yield from [range(first, first + len(document))] * len(document)
        first += len(document)


class _Similarity:
    """Cosine similarity of TF-IDF vectors to each of some texts, through an inverted index."""

    def __init__(self, texts: list[str]) -> None:
        holders = defaultdict[str, list[int]](list)
        for number, text in enumerate(texts):
            for term in dict.fromkeys(_terms(text)):
                holders[term].append(number)
        self._holders = {term: np.array(numbers) for term, numbers in holders.items()}
        self._count = len(texts)
        self._norms = np.sqrt(self._dot_products(list(holders))) + 1e-9

    def _dot_products(self, terms: list[str]) -> np.ndarray:
        products = np.zeros(self._count)
        for term in terms:
            if (holders := self._holders.get(term)) is not None:
                products[holders] += math.log(1 + self._count / len(holders)) ** 2
        return products

    def ranking(self, text: str) -> np.ndarray:
        """Returns the texts' numbers, from the most like this one to the least."""
        scores = self._dot_products(sorted(set(_terms(text)))) / self._norms
        return np.argsort(-scores.round(9), kind="stable")


class ExamplePool:
    """The examples that a file of flat annotations offers."""

    def __init__(self, documents: Documents) -> None:
        passages = [passage for document in documents for passage in document]
        numbered = [(number, each) for number, passage in enumerate(passages) for each in _excerpts(passage)]
        self._examples = [example for _, example in numbered]
        self._passage_of = np.array([number for number, _ in numbered], int)
        self._similarity = _Similarity([example.text for example in self._examples])
        self._same_document = list(_passages_of_same_document(documents))
        self._letters = [_letters(passage.text) for passage in passages]

        sentences = [_sentences(passage.text) for passage in passages]
        counts = Counter(sentence for own in sentences for sentence in own)
        # Boilerplate, which several passages have, doesn't tell which document a text is.
        self._passage_with = {
            sentence: number
            for number, own in enumerate(sentences)
            for sentence in own
            if counts[sentence] == 1 and size_of(sentence) >= _TELLING_SENTENCE
        }

    def allowed_for(self, document: str) -> np.ndarray:
        """Returns for each example whether it is from another document, to judge by their texts."""
        if not self._examples:
            return np.zeros(0, bool)
        letters = _letters(document)
        own = [number for number, passage in enumerate(self._letters) if letters in passage]
        own += [self._passage_with[each] for each in _sentences(document) if each in self._passage_with]
        is_other = np.array([passage not in letters for passage in self._letters])
        for same in {self._same_document[number] for number in own}:
            is_other[same.start : same.stop] = False
        return is_other[self._passage_of]

    def choose(self, text: str, allowed: np.ndarray) -> list[Example]:
        """Returns the allowed examples that are most like a piece of a document, the closest last."""
        ranking = self._similarity.ranking(text)
        letters = _letters(text)
        budget = max(size_of(text), _SMALLEST_BUDGET)
        chosen: list[Example] = []
        for number in ranking[allowed[ranking]]:
            example = self._examples[number]
            if example in chosen or _letters(example.text) in letters:
                continue
            budget -= size_of(example.text)
            if budget < 0 or len(chosen) == _MOST_EXAMPLES:
                break
            chosen.append(example)
        return chosen[::-1]
