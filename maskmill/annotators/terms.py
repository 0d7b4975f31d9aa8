"""A term list as an annotator."""

from collections.abc import Sequence

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.tagging.entity import Entity, make_entities
from maskmill.terms.term_list import TermList
from maskmill.tokenizer.tokenizer import Tokenizer
from maskmill.words.spans import SpanArray
from maskmill.words.tokenization import TokenizedText, tokenize


class TermAnnotator:
    """Finds the terms of a list, except where they are everyday words."""

    def __init__(self, terms: TermList, tokenizer: Tokenizer) -> None:
        self.types = terms.types
        self._terms = terms
        self._tokenizer = tokenizer

    def match(self, text: TokenizedText) -> SpanArray:
        """Returns the matches in words, those of terms with several types included."""
        return self._terms.match(text)

    def annotate(self, texts: Sequence[str]) -> list[list[Entity]]:
        """Returns each text's matches of terms that have one type, with a score of 1."""
        text = tokenize([[Passage(text)] for text in texts], self._tokenizer, "words")
        matches = self.match(text)
        matches = matches[matches.type < len(self.types)]
        return make_entities(text, matches, self.types, np.ones(len(matches)))
