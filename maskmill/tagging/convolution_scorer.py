"""Scores words with a convolutional tagger: each word's vector from a cache, and then convolutions over them.

The sentences lie end to end, with no padding. The convolutions are told each word's sentence, and look no
further than its edges.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from maskmill.words.tokenization import TokenizedText

SUBWORDS = 8  # That stand for a word.
_STEPS = np.arange(SUBWORDS, dtype=np.int32)
_KEY = np.dtype((np.void, 4 * SUBWORDS))  # A row of int32 subword ids, as bytes.
_CACHED_WORDS = 1 << 16  # About 35 MB.
_WORDS_AT_ONCE = 512  # More would fall out of the processor's cache.

RowFunction = Callable[[Mapping[str, np.ndarray]], np.ndarray]
"""Takes named int32 or float32 arrays with a row for each word, and returns float32 (words, width). Several
threads may call it at once."""


def subword_offsets(token_counts: Any) -> Any:
    """Returns (words, SUBWORDS): which of its tokens stand for each word. It takes arrays or tensors.

    They are evenly spaced from the first token to the last, so a short word repeats some.
    """
    gaps = SUBWORDS - 1
    return ((token_counts[:, None] - 1) * _STEPS + gaps // 2) // gaps


class WordVectors:
    """Computes a word's vector once, and remembers a bounded number of them. Threads may share one."""

    def __init__(self, compute: RowFunction, capacity: int = _CACHED_WORDS) -> None:
        self._compute = compute
        self._capacity = capacity
        self._cache: dict[bytes, bytes] = {}

    def __call__(self, subword_ids: np.ndarray) -> np.ndarray:
        """From int32 (words, SUBWORDS) to (words, width)."""
        if len(self._cache) > self._capacity:
            self._cache = {}  # Not cleared, as another thread may be reading it. Common words soon return.
        cache = self._cache
        keys: list[Any] = subword_ids.view(_KEY).ravel().tolist()  # Of bytes.
        if new := list(set(keys).difference(cache)):
            new_ids = np.frombuffer(b"".join(new), np.int32).reshape(-1, SUBWORDS)
            vectors = self._compute({"subword_ids": new_ids})
            cache.update(zip(new, map(np.ndarray.tobytes, vectors), strict=True))
        return np.frombuffer(b"".join(map(cache.__getitem__, keys)), np.float32).reshape(len(keys), -1)


@dataclass(frozen=True)
class ConvolutionScorer:
    """A `WordScorer` around the two halves of the network, in Keras or in ONNX Runtime."""

    word_vectors: WordVectors
    score_words: RowFunction  # Takes `word_vectors`, the features, and `sentence_ids`, which start at 1.
    reach: int  # The words on either side that a word's scores depend on.
    words_at_once: int = _WORDS_AT_ONCE

    def __call__(self, text: TokenizedText, features: Mapping[str, np.ndarray], may_pad: bool) -> np.ndarray:
        first_token = text.first_token
        offsets = subword_offsets(first_token[1:] - first_token[:-1])
        subword_ids = text.token_ids[first_token[:-1, None] + offsets].astype(np.int32, copy=False)
        bounds = text.sentence_bounds
        sentence_ids = np.arange(1, len(bounds)).repeat(bounds[1:] - bounds[:-1])
        inputs = {"sentence_ids": sentence_ids, **features}

        scores = []
        for start in range(0, text.word_count, self.words_at_once):
            before = min(start, self.reach)
            seen = slice(start - before, start + self.words_at_once + self.reach)
            batch = {name: ids[seen].astype(np.int32) for name, ids in inputs.items()}
            batch["word_vectors"] = self.word_vectors(subword_ids[seen])
            scores.append(self.score_words(batch)[before : before + self.words_at_once])
        return np.concatenate(scores)
