"""Scores words with a transformer: in windows of tokens, batched by length, and pooled by word."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np

from maskmill.sampling.vocabulary import SpecialTokens
from maskmill.tagging.features import encoder_inputs
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.windows import Windows, locate_words, make_windows, write_windows
from maskmill.words.arrays import concat_ranges, row_starts
from maskmill.words.tokenization import TokenizedText

TokenScorer = Callable[[dict[str, np.ndarray], np.ndarray], np.ndarray]
"""Takes named inputs (batch, length) and token positions (N,) in the flattened batch, all int32, and returns
the head's scores (N, width). Several threads may call it at once."""


@dataclass(frozen=True)
class WindowScorer:
    """A `WordScorer` around a function that scores tokens, in Keras or in ONNX Runtime."""

    score_tokens: TokenScorer
    special: SpecialTokens
    settings: TaggerSettings
    batch_tokens: int = 4096
    threads: int = 2  # Batches that are scored at once.

    def __call__(self, text: TokenizedText, features: Mapping[str, np.ndarray], may_pad: bool) -> np.ndarray:
        windows = make_windows(text, self.settings.max_length, self.settings.context)
        score_batch = partial(self._score_batch, text.first_token, encoder_inputs(text, features))
        if len(windows.token_start) == 1:
            return score_batch(windows)

        windows = windows.take(np.argsort(-windows.lengths, kind="stable"))
        batches = list(self._batches(windows, may_pad))
        if len(batches) == 1 or self.threads == 1:
            by_length = np.concatenate(list(map(score_batch, batches)))
        else:
            with ThreadPoolExecutor(self.threads) as threads:
                by_length = np.concatenate(list(threads.map(score_batch, batches)))
        scores = np.empty_like(by_length)
        scores[concat_ranges(windows.word_start, windows.word_counts)] = by_length
        return scores

    def _batches(self, windows: Windows, may_pad: bool) -> Iterator[Windows]:
        """Yields windows that are sorted longest first, in batches of about `batch_tokens` once padded."""
        lengths = windows.lengths.tolist()
        start = 0
        while start < len(lengths):
            size = max(1, self.batch_tokens // lengths[start])
            if not may_pad:
                size = lengths[start : start + size].count(lengths[start])
            yield windows.take(slice(start, start + size))
            start += size

    def _score_batch(
        self, first_token: np.ndarray, inputs: Mapping[str, np.ndarray], windows: Windows
    ) -> np.ndarray:
        """Returns the scores of the windows' words, in the order of the windows."""
        lengths = windows.lengths
        offsets = np.arange(len(lengths)) * lengths[0]
        flat = {name: np.zeros(len(lengths) * lengths[0], np.int32) for name in inputs}
        flat["input_ids"][:] = self.special.pad
        write_windows(flat, inputs, windows, offsets, self.special)
        batch = {name: values.reshape(len(lengths), -1) for name, values in flat.items()}

        _, token_counts, positions = locate_words(first_token, windows, offsets, self.settings.pooling)
        token_scores = self.score_tokens(batch, positions.astype(np.int32))
        sums = np.add.reduceat(token_scores, row_starts(token_counts))
        return (sums / token_counts[:, None]).astype(np.float32)
