"""Tagging sentences of any length: the encoder on overlapping windows, then one decoding of the whole."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from trainer.backends import position_function
from trainer.models.weights import named_weights
from trainer.ner.model import TaggingModel
from trainer.ner.pieces import Pieces, as_arrays, overlapping_windows, to_pieces
from trainer.ner.tags import Span, spans_of
from trainer.types import Tensor

_TOKENS_AT_ONCE = 4096
_MOVES_AT_ONCE = 1 << 22  # Words times pairs of tags.


class Prediction(NamedTuple):
    spans: list[Span]
    confidence: np.ndarray  # (words,): the marginal probability of each word's tag


def _groups_by_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices in groups of similar length, longest first, each about `budget` large once padded."""
    order = np.argsort(-np.array(lengths), kind="stable").tolist()
    at = 0
    while at < len(order) and lengths[order[at]]:
        size = max(1, budget // lengths[order[at]])
        yield order[at : at + size]
        at += size


class Predictor:
    """Runs without XLA, so that the first sentence needs no compiling and no shape is padded."""

    def __init__(self, model: TaggingModel) -> None:
        self.model = model
        row = tf.TensorSpec([None], tf.int32)
        scores = tf.TensorSpec([None, None, len(model.labels)])
        self._encode = position_function(model.emissions, named_weights(model), model.tokenizer.special.pad)
        self._decode = tf.function(self._best_tags, [scores, row], autograph=False)

    def _best_tags(self, emissions: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        if crf := self.model.crf:
            tags, chances = crf.viterbi(emissions, lengths)[0], crf.marginals(emissions, lengths)
        else:
            tags, chances = tf.argmax(emissions, -1), tf.nn.softmax(emissions)
        return tags, tf.gather(chances, tags, batch_dims=2)

    def _score_windows(self, windows: list[Pieces]) -> list[np.ndarray]:
        length = max(len(window.ids) for window in windows) + 2
        arrays = as_arrays(windows, len(windows), length, self.model.tokenizer.special)
        rows, words = np.nonzero(arrays["firsts"])
        scores = self._encode(arrays["ids"], (rows * length + arrays["firsts"][rows, words]).astype(np.int32))
        return np.split(scores, np.cumsum([len(window.firsts) for window in windows[:-1]], dtype=int))

    def emissions(self, sentences: Sequence[Sequence[str]]) -> list[np.ndarray]:
        """Tag scores (words, K) for each sentence."""
        model = self.model
        per_sentence = [
            overlapping_windows(p, model.max_length - 2) for p in to_pieces(sentences, model.tokenizer)
        ]
        windows = [window for some in per_sentence for window in some]
        scores = [np.zeros((0, len(model.labels)), np.float32)] * len(windows)
        lengths = [len(window.ids) + 2 if len(window.firsts) else 0 for window in windows]
        groups = list(_groups_by_length(lengths, _TOKENS_AT_ONCE))
        # A second batch keeps the cores busy through the first one's small operations and its Python.
        with ThreadPoolExecutor(2) as threads:
            results = threads.map(self._score_windows, ([windows[i] for i in group] for group in groups))
            for group, result in zip(groups, results, strict=True):
                for i, part in zip(group, result, strict=True):
                    scores[i] = part
        in_order = iter(scores)
        return [np.concatenate([next(in_order) for _ in some]) for some in per_sentence]

    def predict(self, sentences: Sequence[Sequence[str]]) -> list[Prediction]:
        """A softmax head's tags are read by the conlleval rule, so its spans too make legal sequences."""
        emissions, labels = self.emissions(sentences), self.model.labels
        lengths = [len(words) for words in sentences]
        predictions = [Prediction([], np.zeros(0))] * len(sentences)
        for group in _groups_by_length(lengths, min(8 * _TOKENS_AT_ONCE, _MOVES_AT_ONCE // len(labels) ** 2)):
            padded = np.zeros((len(group), lengths[group[0]], len(labels)), np.float32)
            for row, i in enumerate(group):
                padded[row, : lengths[i]] = emissions[i]
            tags, chances = map(
                np.asarray, self._decode(padded, np.array([lengths[i] for i in group], np.int32))
            )
            for row, i in enumerate(group):
                spans = spans_of([labels[tag] for tag in tags[row, : lengths[i]].tolist()])
                predictions[i] = Prediction(spans, chances[row, : lengths[i]])
        return predictions
