"""What each noisy source says of every word, as evidence for the corrector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maskmill.labelling.records import sentence_texts
from maskmill.tagging.features import SPELLING_FEATURES, id_count, word_features
from maskmill.tagging.settings import TaggerSettings
from maskmill.words.tokenization import TokenizedText
from trainer.ner.data.seen_text import text_hash

UNLABELLED = -1  # The tag of a word in a sentence that the source didn't label.
_WIDEST_EMBEDDINGS = 128
_VOTE_SCALE = 8.0  # Beside the embeddings, whose values have a deviation of 1.


def one_hot(ids: np.ndarray, count: int) -> np.ndarray:
    """Returns (ids, count), with a row of zeros for `UNLABELLED`."""
    return np.eye(count + 1, count, dtype=np.float32)[ids]


class Words:
    """The words of all the sources, with a vector for each spelling."""

    def __init__(self, text: TokenizedText, token_embeddings: np.ndarray) -> None:
        self.text = text
        _, ids = np.unique([spelling.lower() for spelling in text.vocabulary], return_inverse=True)
        self.lower_case_ids = ids[text.word_ids]  # (words,)

        table = token_embeddings - token_embeddings.mean(0)
        _, directions = np.linalg.eigh(table.T @ table)
        table = table @ directions[:, -_WIDEST_EMBEDDINGS:]
        table /= table.std() or 1
        example = np.zeros(len(text.vocabulary), np.int64)  # One word with each spelling.
        example[text.word_ids] = np.arange(text.word_count)
        tokens = [text.token_ids[text.first_token[word] : text.first_token[word + 1]] for word in example]
        self.vectors = np.array([np.append(table[ids].mean(0), table[ids[-1]]) for ids in tokens], np.float32)

        self._shapes = word_features(text, TaggerSettings([], 3, features=SPELLING_FEATURES), None)

    @cached_property
    def first_copies(self) -> np.ndarray:
        """(words,): the same word in the first copy of its sentence, which may be in another source."""
        bounds = self.text.sentence_bounds
        lengths = np.diff(bounds)
        first_start: dict[tuple[int, int], int] = {}
        starts = []
        for number, sentence in enumerate(sentence_texts(self.text)):
            starts.append(first_start.setdefault((text_hash(sentence), lengths[number]), bounds[number]))
        return np.arange(self.text.word_count) + np.repeat(starts - bounds[:-1], lengths)

    def shapes(self, words: np.ndarray) -> list[np.ndarray]:
        return [one_hot(self._shapes[name][words], id_count(name, None)) for name in SPELLING_FEATURES]


@dataclass(frozen=True)
class Votes:
    """One source's tag for each word, and its habits: how it tags that word elsewhere."""

    words: Words
    tags: np.ndarray  # (words,)
    counts: np.ndarray  # (spellings in lower case, labels)

    @staticmethod
    def of(words: Words, own_words: slice, own_tags: np.ndarray, label_count: int) -> "Votes":
        """Returns the votes of a source, which also hold for the copies of its sentences in other sources."""
        tags = np.full(words.text.word_count, UNLABELLED)
        tags[words.first_copies[own_words]] = own_tags

        counts = np.zeros((words.lower_case_ids.max() + 1, label_count), np.float32)
        np.add.at(counts, (words.lower_case_ids[own_words], own_tags), 1)
        return Votes(words, tags[words.first_copies], counts)

    def habits(self, words: np.ndarray) -> np.ndarray:
        """Returns (words, labels): the share of each tag among the other occurrences of each word."""
        counts = self.counts[self.words.lower_case_ids[words]]
        others = counts - one_hot(self.tags[words], counts.shape[1])
        return others / (others.sum(1, keepdims=True) + 1)

    def evidence(self, words: np.ndarray, shows_tags: bool) -> np.ndarray:
        tags = one_hot(self.tags[words], self.counts.shape[1]) * shows_tags
        return _VOTE_SCALE * np.hstack([tags, self.habits(words)], dtype=np.float32)
