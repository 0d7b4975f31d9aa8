"""Keeping the dev set's sentences out of every source that is trained on."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import chain, islice, pairwise

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Documents, Passage
from maskmill.annotations.tags import Span
from trainer.ner.data.seen_text import hashed_sentences, sentence_hash, sentence_hashes, text_hash

_BOILERPLATE_DOCUMENTS = 3  # A sentence that so many documents have, such as a line of a form, is no leak.
_STOP = re.compile(r"[.!?:]\s")
_MOST_STOPS = 8  # In one sentence.
_SHORTEST_PART = 30  # Characters. A shorter part of a sentence may stand alone by chance.

Sentences = frozenset[int]
"""The hashes of some sentences."""


def sentences_of(passages: Iterable[Passage]) -> Sentences:
    return frozenset(chain.from_iterable(sentence_hashes(passage.text) for passage in passages))


def sentences_however_split(passages: Iterable[Passage]) -> Sentences:
    """Returns the sentences, and what they would be in a file that had one sentence end more or less."""
    passages = list(passages)
    sentences = [each.text[start:end] for each in passages for start, end, _ in hashed_sentences(each.text)]
    variants = [first + second for first, second in pairwise(sentences)]
    for sentence in sentences:
        for stop in islice(_STOP.finditer(sentence), _MOST_STOPS):
            parts = sentence[: stop.end()], sentence[stop.end() :]
            variants += [part for part in parts if len(part) >= _SHORTEST_PART]
    return sentences_of(passages).union(map(sentence_hash, variants))


def document_hash(document: Iterable[Passage]) -> int:
    return text_hash("".join(passage.text for passage in document))


def documents_of(data: AnnotatedFile) -> Documents:
    """Returns a file's documents, or each of its passages if it marks none."""
    return data.documents if len(data.documents) > 1 else [[passage] for passage in data.passages]


class SentenceIndex:
    """The documents of some files that each sentence occurs in. Copies of a document are one."""

    def __init__(self, files: Sequence[AnnotatedFile]) -> None:
        self._files = files
        # By sentence, and then by the file's number. Once it is boilerplate there, no more are listed.
        self._documents: dict[int, dict[int, set[Sentences]]] = defaultdict(dict)
        for number, file in enumerate(files):
            for document in map(sentences_of, documents_of(file)):
                for sentence in document:
                    listed = self._documents[sentence].setdefault(number, set())
                    if len(listed) < _BOILERPLATE_DOCUMENTS:
                        listed.add(document)

    def _documents_with(self, sentence: int, outside: AnnotatedFile | None = None) -> set[Sentences]:
        by_file = self._documents.get(sentence, {}).items()
        return set().union(*(listed for number, listed in by_file if self._files[number] is not outside))

    def without_boilerplate(self, sentences: Sentences) -> Sentences:
        return frozenset(key for key in sentences if len(self._documents_with(key)) < _BOILERPLATE_DOCUMENTS)

    def has_more_of(self, passages: Sequence[Passage], outside: AnnotatedFile) -> bool:
        """Returns whether a document `outside` a file has a part of this text, and other text too."""
        sentences = sentences_of(passages)
        sharing = (self._documents_with(key, outside) for key in sentences)
        telling = (documents for documents in sharing if len(documents) < _BOILERPLATE_DOCUMENTS)
        return any(not document <= sentences for document in chain.from_iterable(telling))


def _part(passage: Passage, start: int, end: int) -> Passage:
    """Returns a stretch of a passage. What it has of a span that reaches beyond it is unknown."""
    inside = [span for span in passage.spans if start <= span.start and span.end <= end]
    crossing = [(span.start, span.end) for span in set(passage.spans) - set(inside)]
    clipped = [(max(first, start), min(last, end)) for first, last in [*passage.unknown, *crossing]]
    return passage._replace(
        text=passage.text[start:end],
        spans=[Span(type, first - start, last - start) for type, first, last in inside],
        unknown=sorted((first - start, last - start) for first, last in clipped if first < last),
        concepts={},
    )


def _other_parts(passage: Passage, unwanted: Container[int]) -> Iterator[Passage]:
    """Yields the stretches of a passage that lie around the unwanted sentences."""
    sentences = list(hashed_sentences(passage.text))
    cuts = [(start, end) for start, end, key in sentences if key in unwanted]
    if not cuts:
        yield passage
    elif len(cuts) < len(sentences) and not passage.words:
        starts = [0, *(end for _, end in cuts)]
        ends = [*(start for start, _ in cuts), len(passage.text)]
        for start, end in zip(starts, ends, strict=True):
            if passage.text[start:end].strip():
                yield _part(passage, start, end)


def without_sentences(data: AnnotatedFile, unwanted: Container[int]) -> AnnotatedFile:
    return data.with_passages(lambda passage: _other_parts(passage, unwanted))
