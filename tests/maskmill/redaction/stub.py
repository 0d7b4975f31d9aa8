"""A tagger whose probabilities are written in a table."""

import re
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from maskmill.annotators.recognizer import Recognizer
from maskmill.tagging.entity import Entity

LABELS = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]


@dataclass(frozen=True)
class StubPredictor:
    """Knows a word only after the word before it, as in `{"Dr Lee": ("PER", 0.9)}`."""

    table: dict
    may_pad: bool = True
    settings = SimpleNamespace(labels=LABELS)

    def predict(self, documents):
        return (self._predict(passage.text) for document in documents for passage in document)

    def _predict(self, text):
        words = list(re.finditer(r"\w+|\S", text))
        marginals = np.zeros((len(words), len(LABELS)))
        entities = []
        for index, word in enumerate(words):
            before = words[index - 1][0] if index else "^"
            type, probability = self.table.get(f"{before} {word[0]}", ("PER", 0))
            marginals[index, [0, LABELS.index(f"B-{type}")]] = 1 - probability, probability
            if probability > 0.5:
                continues = entities and entities[-1].end == words[index - 1].end()
                start = entities.pop().start if continues else word.start()
                entities.append(Entity(type, text[start : word.end()], start, word.end(), 0.1))
        return SimpleNamespace(
            entities=entities,
            char_start=np.array([word.start() for word in words], int),
            char_end=np.array([word.end() for word in words], int),
            marginals=marginals,
            entity_probability=1 - marginals[:, 0],
        )


TABLE = {
    "Dr Rose": ("PER", 0.99),
    "Rose Muñoz": ("PER", 0.99),
    "with Kim": ("PER", 0.03),
    "in Oslo": ("LOC", 0.9),
    "NHC 739146": ("PER", 0.9),
    "born 1": ("PER", 0.9),
    "1 /": ("PER", 0.9),
    "/ 2": ("PER", 0.9),
    "2 /": ("PER", 0.9),
    "/ 1960": ("PER", 0.9),
    "^ Jon": ("PER", 0.99),
    "Jon Roe": ("PER", 0.99),
    "^ Full": ("PER", 0.99),
    "^ Age": ("PER", 0.99),
    "^ 17": ("PER", 0.99),
}
RECOGNIZER = Recognizer(StubPredictor(TABLE))
