"""Scores words with a transformer: in windows of tokens, batched by length, and pooled by word."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from maskmill.sampling.vocabulary import SpecialTokens
from maskmill.tagging.features import encoder_inputs
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.windows import locate_words, make_windows, write_windows
from maskmill.words.arrays import row_bounds, row_starts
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
        lengths = windows.lengths
        order = (-lengths).argsort(kind="stable")
        windows = windows.take(order)
        rows, padded_lengths = np.array(list(self._batch_shapes(lengths[order].tolist(), may_pad))).T
        batch_bounds = row_bounds(rows * padded_lengths)

        # All the batches are written at once, end to end.
        inputs = encoder_inputs(text, features)
        offsets = row_starts(padded_lengths.repeat(rows))
        flat = {name: np.zeros(batch_bounds[-1], np.int32) for name in inputs}
        flat["input_ids"][:] = self.special.pad
        write_windows(flat, inputs, windows, offsets, self.special)
        words, token_counts, positions = locate_words(
            text.first_token, windows, offsets, self.settings.pooling
        )

        def score_batch(row_count: int, tokens: tuple[int, int], wanted: tuple[int, int]) -> np.ndarray:
            batch = {name: values[slice(*tokens)].reshape(row_count, -1) for name, values in flat.items()}
            return self.score_tokens(batch, (positions[slice(*wanted)] - tokens[0]).astype(np.int32))

        position_bounds = positions.searchsorted(batch_bounds)
        batches = rows.tolist(), pairwise(batch_bounds.tolist()), pairwise(position_bounds.tolist())
        if len(rows) == 1 or self.threads == 1:
            token_scores = list(map(score_batch, *batches))
        else:
            with ThreadPoolExecutor(self.threads) as threads:
                token_scores = list(threads.map(score_batch, *batches))
        sums = np.add.reduceat(np.concatenate(token_scores), row_starts(token_counts))
        scores = np.empty(sums.shape, np.float32)
        scores[words] = sums / token_counts[:, None]
        return scores

    def _batch_shapes(self, lengths: list[int], may_pad: bool) -> Iterator[tuple[int, int]]:
        """Yields the rows and the length of each batch, given the windows' lengths, longest first."""
        start = 0
        while start < len(lengths):
            batch = lengths[start : start + max(1, self.batch_tokens // lengths[start])]
            rows = len(batch) if may_pad else batch.count(batch[0])
            yield rows, batch[0]
            start += rows
