"""Comparing an export with the model that it came from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from maskmill.tagging.predictor import Predictor
from maskmill.tagging.window_scorer import TokenScorer
from maskmill.tokenizer.tokenizer import Tokenizer

_LENGTHS = ((3, 9, 14, 20, 26, 32), (33, 40, 48, 55, 64), (150, 300))  # Of the rows of each batch.
_CHARACTERS_IN_TOKEN = 5  # Roughly.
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
    agreement: float  # The share of words with the same best tag, or else the mean cosine similarity.
    relative_error: float
    checked_tokens: int


def _sample_text(corpus: list[str]) -> str:
    """Returns the start of each of a corpus's first documents, or else a paragraph of English."""
    if not corpus:
        return _PROSE
    parts = (part for task in plan_corpus(corpus, CorpusOptions(), 1).tasks for part in task)
    documents = islice(read_documents(parts, CorpusOptions(), Tally()), _SAMPLED_DOCUMENTS)
    return " ".join(document.text[:_SAMPLED_CHARACTERS] for document in documents).strip() or _PROSE


def _batch_lengths(corpus: list[str]) -> tuple[tuple[int, ...], ...]:
    return _LENGTHS * (_ROUNDS_ON_A_SAMPLE if corpus else 1)


def _sample_batches(tokenizer: Tokenizer, max_length: int, corpus: list[str]) -> Iterator[np.ndarray]:
    """Yields padded token ids of several shapes."""
    special = tokenizer.special
    token_ids, _ = tokenizer.encode([_sample_text(corpus)])
    tokens = cycle(token_ids.tolist() or [special.unk])
    for lengths in _batch_lengths(corpus):
        rows = [
            [special.cls, *islice(tokens, min(length, max_length) - 2), special.sep] for length in lengths
        ]
        yield np.array([row + [special.pad] * (len(rows[-1]) - len(row)) for row in rows], np.int32)


def _compare(expected: np.ndarray, found: np.ndarray, are_tags: bool, token_count: int) -> Comparison:
    expected = expected.astype(float)
    norm = np.linalg.norm
    if are_tags:
        agreement = expected.argmax(1) == found.argmax(1)
    else:
        cosines = (expected * found).sum(1) / (norm(expected, axis=1) * norm(found, axis=1) + 1e-30)
        agreement = cosines.clip(0, 1)
    relative_error = norm(expected - found) / (norm(expected) + 1e-30)
    return Comparison(round(float(agreement.mean()), 6), float(relative_error), token_count)


def compare_encoders(
    model: TokenScorer, export: TokenScorer, tokenizer: Tokenizer, max_length: int, corpus: list[str]
) -> Comparison:
    """Returns how closely the hidden states of two plain encoders agree."""
    batches = [
        ({"input_ids": ids}, np.flatnonzero(ids != tokenizer.special.pad).astype(np.int32))
        for ids in _sample_batches(tokenizer, max_length, corpus)
    ]
    expected = np.concatenate([model(*batch) for batch in batches])
    found = np.concatenate([export(*batch) for batch in batches])
    return _compare(expected, found, are_tags=False, token_count=len(expected))


def compare_taggers(
    model: Predictor, export: Predictor, feature_sizes: Mapping[str, int], corpus: list[str]
) -> Comparison:
    """Returns how closely the words' scores of two taggers agree, in sentences of many lengths.

    Features get random ids, so that every table is checked.
    """
    characters = cycle(_sample_text(corpus))
    sizes = [_CHARACTERS_IN_TOKEN * length for lengths in _batch_lengths(corpus) for length in lengths]
    text = model.tokenize([[Passage("".join(islice(characters, size)))] for size in sizes])
    text = replace(text, sentence_bounds=text.document_bounds)
    random = np.random.default_rng(0)
    features = {name: random.integers(size, size=text.word_count) for name, size in feature_sizes.items()}
    expected, found = (each.scorer(text, features, True) for each in (model, export))
    return _compare(expected, found, not model.settings.finds_nested, len(text.token_ids))
