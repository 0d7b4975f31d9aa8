"""Comparing an export with the model that it came from."""

from collections.abc import Iterator, Mapping
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from maskmill.tagging.window_scorer import TokenScorer
from maskmill.tokenizer.tokenizer import Tokenizer

_LENGTHS = ((3, 9, 14, 20, 26, 32), (33, 40, 48, 55, 64), (150, 300))  # Of the rows of each batch.
_SAMPLED_DOCUMENTS = 2000
_SAMPLED_CHARACTERS = 2000  # Of each.
_ROUNDS_ON_A_SAMPLE = 6
_PROSE = """
On 3 March 2021, Dr. Helena Varga of the University of Lisbon told Reuters that 14 patients with cystic
fibrosis and type 2 diabetes had left the trial. Novartis, which paid for it, moved the work to Basel and
Osaka. Mutations in the BRCA1 gene raise the risk of breast cancer, the World Health Organization said.
"We didn't expect it," wrote Tom O'Neill, who runs a bakery at 12 Harbour Street in Cape Town. The river
rose overnight, and by morning the road to the north was closed. Nobody was hurt.
""".replace("\n", " ")


class Comparison(NamedTuple):
    agreement: float  # The share of tokens with the same best tag, or else the mean cosine similarity.
    relative_error: float
    checked_tokens: int


def _sample_texts(corpus: list[str]) -> list[str]:
    parts = (part for task in plan_corpus(corpus, CorpusOptions(), 1).tasks for part in task)
    documents = islice(read_documents(parts, CorpusOptions(), Tally()), _SAMPLED_DOCUMENTS)
    return [document.text[:_SAMPLED_CHARACTERS] for document in documents]


def sample_batches(
    tokenizer: Tokenizer, max_length: int, feature_sizes: Mapping[str, int], corpus: list[str]
) -> Iterator[dict[str, np.ndarray]]:
    """Yields padded inputs of several shapes, from the start of a corpus or else from a paragraph of English.

    Features get random ids, so that every table is checked.
    """
    special = tokenizer.special
    token_ids, _ = tokenizer.encode(_sample_texts(corpus) if corpus else [_PROSE])
    tokens = cycle(token_ids.tolist() or [special.unk])
    random = np.random.default_rng(0)
    for lengths in _LENGTHS * (_ROUNDS_ON_A_SAMPLE if corpus else 1):
        rows = [
            [special.cls, *islice(tokens, min(length, max_length) - 2), special.sep] for length in lengths
        ]
        ids = np.array([row + [special.pad] * (len(rows[-1]) - len(row)) for row in rows], np.int32)
        features = {
            name: random.integers(size, size=ids.shape, dtype=np.int32)
            for name, size in feature_sizes.items()
        }
        yield {"input_ids": ids, **features}


def compare(
    model: TokenScorer,
    export: TokenScorer,
    batches: list[dict[str, np.ndarray]],
    pad: int,
    returns_tags: bool,
) -> Comparison:
    """Run both on every token of the batches, and return how closely they agree."""

    def outputs(run: TokenScorer) -> np.ndarray:
        rows = [run(batch, np.flatnonzero(batch["input_ids"] != pad).astype(np.int32)) for batch in batches]
        return np.concatenate(rows).astype(float)

    expected = outputs(model)
    found = outputs(export)
    norm = np.linalg.norm
    if returns_tags:
        agreement = expected.argmax(1) == found.argmax(1)
    else:
        cosines = (expected * found).sum(1) / (norm(expected, axis=1) * norm(found, axis=1) + 1e-30)
        agreement = cosines.clip(0, 1)
    relative_error = norm(expected - found) / (norm(expected) + 1e-30)
    return Comparison(round(float(agreement.mean()), 6), float(relative_error), len(expected))
