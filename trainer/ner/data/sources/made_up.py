"""Random words as a source, on which an old tagger rehearses when its own training text is not at hand."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Documents, Passage
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.ner.data.examples import Student
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.seen_text import SeenText
from trainer.ner.data.sources.annotated import AnnotatedSource, ShuffledExamples

_SENTENCES = 4000
_LENGTHS = (6, 30)  # In words.
_CONTINUES_NAME = 0.5  # The probability that a word is capitalized like the one before it, if that one is.
_STARTS_NAME = 0.25  # That a word outside the commonest is capitalized.
_COMMON_WORDS = 100
_NO_COMMA = 0.94  # The probability that no comma follows a word outside a name.


def _sentences(tokenizer: Tokenizer) -> list[Passage]:
    """Returns sentences of the vocabulary's words. It lists common ones first, and so Zipf's law applies."""
    words = [
        piece.lstrip("Ġ▁")
        for piece, starts_word in zip(tokenizer.pieces, tokenizer.vocabulary.starts_word, strict=True)
        if starts_word
    ]
    words = [word for word in words if word.isalnum() and len(word) > 1] or words
    random = np.random.default_rng(0)
    lengths = random.integers(*_LENGTHS, _SENTENCES)
    odds = 1 / (np.arange(len(words)) + 3)
    ranks = random.choice(len(words), lengths.sum(), p=odds / odds.sum())
    draws = random.random(len(ranks))
    chosen = []
    is_name = False
    for rank, draw in zip(ranks.tolist(), draws.tolist(), strict=True):
        is_name = rank >= _COMMON_WORDS and draw < (_CONTINUES_NAME if is_name else _STARTS_NAME)
        if is_name:
            chosen.append(words[rank].capitalize())
        else:
            chosen.append(f"{words[rank]} ," if draw > _NO_COMMA else words[rank])
    bounds = pairwise([0, *lengths.cumsum().tolist()])
    return [Passage(" ".join(chosen[start:end]) + " .") for start, end in bounds]


@dataclass(frozen=True)
class MadeUpSource(AnnotatedSource):
    """It has no labels, so the old tagger labels every type that it knows."""

    @classmethod
    def for_tokenizer(cls, tokenizer: Tokenizer) -> Self:
        data = AnnotatedFile("Random words", "made up", [_sentences(tokenizer)], {})
        return cls(data.path, Provenance(by_people=False), data)

    def sample(self) -> Documents:
        return []

    def stream(self, student: Student, seed: int) -> ShuffledExamples:
        stream = super().stream(student, seed)
        # Anyone can make this text again, so it must not help a rare token to count as a common one.
        return ShuffledExamples(stream.examples, np.zeros_like(stream.document_counts), SeenText(), seed)
