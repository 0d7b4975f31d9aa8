"""Finds entities in documents: tokenize, score windows of tokens, pool the scores by word, and decode."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from maskmill.annotations.passage import Documents, Passage
from maskmill.tagging.decoding import Decoded, Decoder, TagDecoder, calibrate
from maskmill.tagging.entity import Entity, Prediction, make_entities
from maskmill.tagging.features import encoder_inputs, word_features
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.span_decoding import SpanDecoder
from maskmill.tagging.viterbi import CrfScores
from maskmill.tagging.windows import Windows, locate_words, make_windows, write_windows
from maskmill.terms.term_list import TermList
from maskmill.tokenizer.tokenizer import Tokenizer
from maskmill.words.arrays import row_starts
from maskmill.words.spans import SpanArray
from maskmill.words.tokenization import TokenizedText, tokenize

CHARACTERS_AT_ONCE = 1 << 18

TokenScorer = Callable[[dict[str, np.ndarray], np.ndarray], np.ndarray]
"""Takes named inputs (batch, length) and token positions (N,) in the flattened batch, all int32, and returns
the head's scores (N, width). Several threads may call it at once."""


def _batches_by_length(windows: Windows, batch_tokens: int, may_pad: bool) -> Iterator[Windows]:
    """Yields the windows, longest first, in batches of about `batch_tokens` once padded."""
    order = np.argsort(-windows.lengths, kind="stable")
    lengths = windows.lengths[order].tolist()
    start = 0
    while start < len(order):
        size = max(1, batch_tokens // lengths[start])
        if not may_pad:
            size = lengths[start : start + size].count(lengths[start])
        yield windows.take(order[start : start + size])
        start += size


def read_ahead(documents: Iterable[Sequence[Passage]]) -> Iterator[Documents]:
    """Yields whole documents, about `CHARACTERS_AT_ONCE` at a time."""
    group = []
    characters = 0
    for document in documents:
        group.append(document)
        characters += sum(len(passage.text) + 1 for passage in document)
        if characters >= CHARACTERS_AT_ONCE:
            yield group
            group = []
            characters = 0
    if group:
        yield group


@dataclass(frozen=True)
class Predictor:
    """A tagger that is ready to run, in Keras or ONNX Runtime: an `Annotator`. Threads may share one."""

    tokenizer: Tokenizer
    settings: TaggerSettings
    score_tokens: TokenScorer
    crf: CrfScores | None = None
    terms: TermList | None = None
    batch_tokens: int = 4096
    threads: int = 2  # Batches that are scored at once.
    # Padding is faster for a few texts, but lets a score's last digit depend on its batch.
    may_pad: bool = True

    @cached_property
    def decoder(self) -> Decoder:
        return (
            SpanDecoder(self.settings) if self.settings.finds_nested else TagDecoder(self.settings, self.crf)
        )

    @cached_property
    def types(self) -> list[str]:
        return self.settings.types

    def annotate(self, texts: Sequence[str]) -> list[list[Entity]]:
        """Returns the entities of each text, in order of their start."""
        return [prediction.entities for prediction in self.predict([Passage(text)] for text in texts)]

    def predict(self, documents: Iterable[Sequence[Passage]]) -> Iterator[Prediction]:
        """Yields a prediction for each passage in turn. Reads ahead, to fill the encoder's batches."""
        return chain.from_iterable(map(self._predict, read_ahead(documents)))

    def tokenize(self, documents: Documents) -> TokenizedText:
        return tokenize(documents, self.tokenizer, self.settings.units, self.settings.non_final_words)

    def word_scores(self, text: TokenizedText) -> np.ndarray:
        """Run the encoder and the head. Returns the scores of each word, (words, width)."""
        settings = self.settings
        special = self.tokenizer.special
        inputs = encoder_inputs(text, word_features(text, settings.features, self.terms))
        scores = np.zeros((text.word_count, self.decoder.width), np.float32)

        def score_batch(windows: Windows) -> None:
            rows = len(windows.lengths)
            length = windows.lengths[0]
            offsets = np.arange(rows) * length
            flat = {name: np.zeros(rows * length, np.int32) for name in inputs}
            flat["input_ids"][:] = special.pad
            write_windows(flat, inputs, windows, offsets, special)
            batch = {name: values.reshape(rows, length) for name, values in flat.items()}

            words, token_counts, positions = locate_words(
                text.first_token, windows, offsets, settings.pooling
            )
            token_scores = self.score_tokens(batch, positions.astype(np.int32))
            sums = np.add.reduceat(token_scores, row_starts(token_counts))
            scores[words] = sums / token_counts[:, None]

        windows = make_windows(text, settings.max_length, settings.context)
        batches = list(_batches_by_length(windows, self.batch_tokens, self.may_pad))
        if len(batches) == 1 or self.threads == 1:
            for batch in batches:
                score_batch(batch)
        else:
            with ThreadPoolExecutor(self.threads) as threads:
                list(threads.map(score_batch, batches))
        return scores

    def decode(self, text: TokenizedText) -> Decoded:
        """Returns the spans of a tokenized text, in words, and the probabilities behind them."""
        if not text.word_count:
            no_marginals = np.zeros((0, len(self.settings.labels)))
            return Decoded(SpanArray.from_rows([]), np.zeros(0), no_marginals, np.zeros(0))
        return self.decoder.decode(self.word_scores(text), text.sentence_bounds)

    def _predict(self, documents: Documents) -> Iterator[Prediction]:
        text = self.tokenize(documents)
        spans, scores, marginals, word_confidence = self.decode(text)
        if self.settings.calibration:
            scores = calibrate(scores, self.settings.calibration)

        found = make_entities(text, spans, self.types, scores)
        entity_probability = marginals @ (np.array(self.settings.labels) != "O")
        word_bounds = np.searchsorted(text.char_start, text.passage_starts).tolist()
        for number, entities in enumerate(found):
            offset = text.passage_starts[number]
            words = slice(word_bounds[number], word_bounds[number + 1])
            yield Prediction(
                entities=entities,
                char_start=text.char_start[words] - offset,
                char_end=text.char_end[words] - offset,
                marginals=marginals[words],
                word_confidence=word_confidence[words],
                entity_probability=entity_probability[words],
            )
