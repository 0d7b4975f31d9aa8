"""A batch of documents with their token ids."""

from dataclasses import dataclass
from itertools import compress

import numpy as np

from maskmill.corpus.document import Document


@dataclass(frozen=True)
class TokenizedBatch:
    documents: list[Document]
    tokens: np.ndarray  # (sum of lengths,) of all the documents, end to end
    lengths: np.ndarray  # (N,)

    def where(self, chosen: np.ndarray) -> "TokenizedBatch":
        if chosen.all():
            return self
        tokens = self.tokens[np.repeat(chosen, self.lengths)] if chosen.any() else self.tokens[:0]
        return TokenizedBatch(list(compress(self.documents, chosen.tolist())), tokens, self.lengths[chosen])
