"""Stubs and junk."""

import numpy as np

from pipeline.curation.options import CurationOptions
from pipeline.curation.tokenized import TokenizedBatch


def failures(batch: TokenizedBatch, options: CurationOptions) -> dict[str, np.ndarray]:
    """Return for each reason which documents fail, (N,). A document fails for one reason at most."""
    empty = batch.lengths == 0  # It has only characters that the tokenizer deletes.
    short = batch.lengths < (options.min_tokens or 1)
    failed = {"empty": empty, "min_tokens": short & ~empty}
    if options.max_tokens_per_char:
        characters = np.array([len(document.text) for document in batch.documents])
        failed["max_tokens_per_char"] = (batch.lengths / characters > options.max_tokens_per_char) & ~short
    return failed
