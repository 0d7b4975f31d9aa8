"""Counting the documents that each token occurs in.

The set of embeddings that training changed can be read off a model, by comparing it with the public one that
it started from. So the embeddings of rare tokens, which may spell a name, are not trained.
"""

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.words.tokenization import TokenizedText


def count_documents(token_ids: np.ndarray, documents: np.ndarray, vocabulary_size: int) -> np.ndarray:
    """Returns (vocabulary,): how many documents have each id. `documents` numbers each token's document."""
    pairs = np.unique(documents.astype(np.int64) * vocabulary_size + token_ids)
    return np.bincount(pairs % vocabulary_size, minlength=vocabulary_size)


def count_in_file(file: AnnotatedFile, text: TokenizedText, vocabulary_size: int) -> np.ndarray:
    """Counts documents, or sentences if the file marks no documents. Copies of one count once."""
    bounds = text.first_token[text.document_bounds if len(file.documents) > 1 else text.sentence_bounds]
    documents = [ids.tobytes() for ids in np.split(text.token_ids, bounds[1:-1])]
    number_of = {document: number for number, document in enumerate(documents)}
    numbers = np.repeat([number_of[document] for document in documents], np.diff(bounds))
    return count_documents(text.token_ids, numbers, vocabulary_size)
