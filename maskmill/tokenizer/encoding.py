"""One way to call both interfaces of the `tokenizers` package, 0.23 and 1.0."""

import os
from collections.abc import Sequence
from itertools import chain

import numpy as np
import tokenizers

VERSION = tokenizers.__version__
_COMPILES = hasattr(tokenizers.Tokenizer, "compile")

Encoded = tuple[np.ndarray, np.ndarray]
"""The ids of some texts end to end, and how many belong to each."""


def use_threads(count: int) -> None:
    """Limit this process's tokenizing threads. Call it before any text is encoded."""
    if _COMPILES:
        tokenizers.set_max_threads(count)
    else:
        os.environ["RAYON_NUM_THREADS"] = str(count)
        os.environ["TOKENIZERS_PARALLELISM"] = str(count > 1).lower()


class Backend:
    def __init__(self, definition: str) -> None:
        self.inner = tokenizers.Tokenizer.from_str(definition)
        if _COMPILES:
            self.inner = self.inner.compile()
        else:
            self.inner.no_padding()
            self.inner.no_truncation()
            self.inner.encode_special_tokens = True

    def encode(self, texts: Sequence[str]) -> Encoded:
        """Return the texts' ids end to end, and their lengths. No special token is added or matched."""
        if _COMPILES:
            encodings = self.inner.encode_batch(
                texts, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
            )
            parts = [np.from_dlpack(encoding.ids_dlpack) for encoding in encodings]
            ids = np.concatenate([np.zeros(0, np.uint32), *parts])
        else:
            parts = [e.ids for e in self.inner.encode_batch_fast(texts, add_special_tokens=False)]
            ids = np.fromiter(chain.from_iterable(parts), np.int64)
        return ids, np.array([len(part) for part in parts], np.int64)
