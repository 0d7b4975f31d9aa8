"""The corrector: a small convolutional network from the sources' votes on each word to its true tag."""

from collections.abc import Sequence
from itertools import pairwise

import keras
import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.words.arrays import concat_ranges, row_starts
from trainer.ner.noisy.votes import UNLABELLED, Votes, Words

_WIDTH = 64
_VECTOR_DROPOUT = 0.6  # With less, it learns the few gold words by heart, and heeds the votes too little.
_DROPOUT = 0.1
_LEARNING_RATE = 3e-3
_WEIGHT_DECAY = 0.1
_FEWEST_STEPS = 800
_EPOCHS = 10
_SENTENCES_IN_STEP = 16
_SENTENCES_AT_ONCE = 1000  # When correcting.


def _network(vector_width: int, evidence_width: int, label_count: int, seed: int) -> keras.Model:
    seeds = iter(np.random.default_rng(seed).integers(1, 2**30, 8).tolist())

    def convolution(values: keras.KerasTensor, width: int, size: int = 1) -> keras.KerasTensor:
        draws = keras.initializers.VarianceScaling(1 / 3, distribution="uniform", seed=next(seeds))
        layer = keras.layers.Conv1D(width, size, padding="same", kernel_initializer=draws, dtype="float32")
        return layer(values)

    def dropout(values: keras.KerasTensor, rate: float) -> keras.KerasTensor:
        return keras.layers.Dropout(rate, seed=next(seeds), dtype="float32")(values)

    vectors = keras.Input((None, vector_width))
    evidence = keras.Input((None, evidence_width))
    hidden = convolution(dropout(vectors, _VECTOR_DROPOUT), _WIDTH)
    hidden = keras.ops.relu(hidden + convolution(evidence, _WIDTH))
    hidden += keras.ops.relu(convolution(dropout(hidden, _DROPOUT), _WIDTH, size=3))
    return keras.Model([vectors, evidence], convolution(dropout(hidden, _DROPOUT), label_count))


class Corrector:
    def __init__(self, words: Words, votes: Sequence[Votes], shows_tags: Sequence[bool]) -> None:
        """`shows_tags` is false for a source whose tags can't be judged, so that only its habits count."""
        self._words = words
        self._votes = votes
        self._shows_tags = np.array(shows_tags)
        self._bounds = words.text.sentence_bounds

    def _row(
        self, sentences: np.ndarray, shows_tags: np.ndarray, length: int = 0
    ) -> tuple[list[np.ndarray], np.ndarray]:
        """Lays sentences end to end, with a gap after each, in a row that is cut or padded to any `length`.

        Returns the network's inputs, and the word at each position or else `UNLABELLED`.
        """
        lengths = self._bounds[sentences + 1] - self._bounds[sentences]
        row = np.full(max(length, (lengths + 1).sum()), UNLABELLED)
        row[concat_ranges(row_starts(lengths + 1), lengths)] = concat_ranges(self._bounds[sentences], lengths)
        row = row[: length or None]
        evidence = [votes.evidence(row, shows) for votes, shows in zip(self._votes, shows_tags, strict=True)]
        vectors = self._words.vectors[self._words.text.word_ids[row]]
        features = np.hstack(evidence + self._words.shapes(row))
        is_word = (row != UNLABELLED)[None, :, None]  # It adds the batch's axis too.
        return [vectors * is_word, features * is_word], row

    def fit(self, gold_tags: np.ndarray, label_count: int, seed: int) -> None:
        """Learn from the first words of the text, whose true tags these are."""
        gold_sentences = int(self._bounds.searchsorted(len(gold_tags)))
        steps = max(_FEWEST_STEPS, ceil_div(_EPOCHS * gold_sentences, _SENTENCES_IN_STEP))
        length = ceil_div(_SENTENCES_IN_STEP * len(gold_tags), gold_sentences) + _SENTENCES_IN_STEP
        inputs, _ = self._row(np.arange(1), self._shows_tags)
        self._network = _network(inputs[0].shape[-1], inputs[1].shape[-1], label_count, seed)
        rate = keras.optimizers.schedules.PolynomialDecay(_LEARNING_RATE, steps, 0)
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True, ignore_class=UNLABELLED)
        self._network.compile(keras.optimizers.AdamW(rate, weight_decay=_WEIGHT_DECAY), loss)

        random = np.random.default_rng(seed)
        true_tags = np.append(gold_tags, UNLABELLED)
        for _ in range(steps):
            # Each step sees the sources that labelled some word which is to be corrected, and no others.
            word = random.integers(len(gold_tags), self._words.text.word_count)
            shows_tags = self._shows_tags & [votes.tags[word] != UNLABELLED for votes in self._votes]
            inputs, row = self._row(random.choice(gold_sentences, 2 * _SENTENCES_IN_STEP), shows_tags, length)
            self._network.train_on_batch(inputs, true_tags[row][None])

    def log_probabilities(self) -> np.ndarray:
        """Returns (words, labels), for the whole text."""
        parts = []
        sentence_count = len(self._bounds) - 1
        for first, end in pairwise([*range(0, sentence_count, _SENTENCES_AT_ONCE), sentence_count]):
            inputs, row = self._row(np.arange(first, end), self._shows_tags)
            scores = keras.ops.convert_to_numpy(keras.ops.log_softmax(self._network(inputs)))
            parts.append(scores[0, row != UNLABELLED])
        return np.concatenate(parts)
