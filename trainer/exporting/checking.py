"""Setting an export beside the model that it came from."""

from collections.abc import Iterator
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from maskmill.ner.predictor import Emit
from maskmill.tokenizer.tokenizer import Tokenizer

_LENGTHS = ((3, 9, 14, 20, 26, 32), (33, 40, 48, 55, 64), (150, 300))  # Of the rows of each batch.
_SAMPLED_DOCUMENTS, _ROUNDS_ON_A_SAMPLE = 2000, 6
_PROSE = """
On 3 March 2021, Dr. Helena Varga of the University of Lisbon told Reuters that 14 patients with cystic
fibrosis and type 2 diabetes had left the trial. Novartis, which paid for it, moved the work to Basel and
Osaka. Mutations in the BRCA1 gene raise the risk of breast cancer, the World Health Organization said.
"We didn't expect it," wrote Tom O'Neill, who runs a bakery at 12 Harbour Street in Cape Town. The river
rose overnight, and by morning the road to the north was closed. Nobody was hurt.
""".replace("\n", " ")


class Agreement(NamedTuple):
    agreement: float  # The share of tokens with the same best tag, or an encoder's mean cosine similarity.
    relative_error: float
    checked_tokens: int


def sample_batches(tokenizer: Tokenizer, max_length: int, corpus: list[str]) -> Iterator[np.ndarray]:
    """Padded ids of several shapes, from the start of a corpus or else from a paragraph of English."""
    texts, special = [_PROSE], tokenizer.special
    if corpus:
        parts = (part for task in plan_corpus(corpus, CorpusOptions(), 1).tasks for part in task)
        texts = [
            d.text[:2000] for d in islice(read_documents(parts, CorpusOptions(), Tally()), _SAMPLED_DOCUMENTS)
        ]
    tokens = cycle(tokenizer.encode(texts)[0].tolist() or [special.unk])
    for lengths in _LENGTHS * (_ROUNDS_ON_A_SAMPLE if corpus else 1):
        rows = [
            [special.cls, *islice(tokens, min(length, max_length) - 2), special.sep] for length in lengths
        ]
        yield np.array([row + [special.pad] * (len(rows[-1]) - len(row)) for row in rows], np.int32)


def compare(model: Emit, export: Emit, batches: list[np.ndarray], pad: int, gives_tags: bool) -> Agreement:
    ours, theirs = (
        np.concatenate([emit(ids, np.flatnonzero(ids != pad).astype(np.int32)) for ids in batches]).astype(
            float
        )
        for emit in (model, export)
    )
    norm = np.linalg.norm
    cosines = (ours * theirs).sum(1) / (norm(ours, axis=1) * norm(theirs, axis=1) + 1e-30)
    alike = ours.argmax(1) == theirs.argmax(1) if gives_tags else cosines.clip(0, 1)
    return Agreement(
        round(float(alike.mean()), 6), float(norm(ours - theirs) / (norm(ours) + 1e-30)), len(ours)
    )
