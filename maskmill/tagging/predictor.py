"""Finds entities in documents: tokenize, score each word, and decode."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from maskmill.annotations.passage import Documents, Passage
from maskmill.tagging.barriers import Barriers
from maskmill.tagging.decoding import Decoded, Decoder, TagDecoder, calibrate
from maskmill.tagging.entity import Entity, Prediction, make_entities
from maskmill.tagging.features import word_features
from maskmill.tagging.pieces import CHARACTERS_AT_ONCE, join_pieces, predict_in_pieces, read_ahead
from maskmill.tagging.settings import TaggerSettings
from maskmill.tagging.span_decoding import SpanDecoder
from maskmill.tagging.viterbi import CrfScores
from maskmill.terms.term_list import TermList
from maskmill.tokenizer.tokenizer import Tokenizer
from maskmill.words.spans import SpanArray
from maskmill.words.tokenization import TokenizedText, tokenize

_SCORES_AT_ONCE = 1 << 21  # Characters times the scores of a word. It bounds the decoder's memory.
_FEWEST_AT_ONCE = 1 << 15  # Characters.

WordScorer = Callable[[TokenizedText, Mapping[str, np.ndarray], bool], np.ndarray]
"""An encoder with its head. Takes a text of at least one word, its features' ids (words,) and `may_pad`, and
returns float32 scores (words, width). Several threads may call it at once."""


@dataclass(frozen=True)
class Predictor:
    """A tagger that is ready to run, in Keras or ONNX Runtime: an `Annotator`. Threads may share one."""

    tokenizer: Tokenizer
    settings: TaggerSettings
    scorer: WordScorer
    crf: CrfScores | None = None
    terms: TermList | None = None
    # Padding is faster for a few texts, but lets a score's last digit depend on its batch.
    may_pad: bool = True

    @cached_property
    def decoder(self) -> Decoder:
        if self.settings.finds_nested:
            return SpanDecoder(self.settings)
        return TagDecoder(self.settings, self.crf)

    @cached_property
    def types(self) -> list[str]:
        return self.settings.types

    @cached_property
    def _characters_at_once(self) -> int:
        return min(CHARACTERS_AT_ONCE, max(_FEWEST_AT_ONCE, _SCORES_AT_ONCE // self.decoder.width))

    def annotate(self, texts: Sequence[str]) -> list[list[Entity]]:
        """Returns the entities of each text, in order of their start. Memory is bounded, but for them."""
        found: list[list[Entity]] = []
        for is_long, documents in groupby(([Passage(text)] for text in texts), self._is_long):
            if is_long:
                for document in documents:
                    found.append([each for piece in self._pieces(document) for each in piece.entities])
            else:
                for group in read_ahead(documents, self._characters_at_once):
                    text = self.tokenize(group)
                    found += self._entities(text, self.decode(text))
        return found

    def predict(self, documents: Iterable[Sequence[Passage]]) -> Iterator[Prediction]:
        """Yields a prediction for each passage in turn. Reads ahead, to fill the encoder's batches."""
        for is_long, alike in groupby(documents, self._is_long):
            if is_long:
                yield from (join_pieces(self._pieces(document)) for document in alike)
            else:
                for group in read_ahead(alike, self._characters_at_once):
                    yield from self._predict(group)

    def tokenize(self, documents: Documents) -> TokenizedText:
        text = tokenize(documents, self.tokenizer, self.settings.units, self.settings.sentence_rules)
        return self.terms.join_sentences(text) if self.terms else text

    def word_scores(self, text: TokenizedText) -> np.ndarray:
        """Run the encoder and the head. Returns the scores of each word, (words, width)."""
        return self.scorer(text, word_features(text, self.settings, self.terms), self.may_pad)

    def decode(self, text: TokenizedText) -> Decoded:
        """Returns the spans of a tokenized text, in words, and the probabilities behind them."""
        if not text.word_count:
            no_marginals = np.zeros((0, len(self.settings.labels)))
            return Decoded(SpanArray.from_rows([]), np.zeros(0), np.zeros(0, int), lambda: no_marginals)
        barriers = Barriers.of(text, self.settings)
        return self.decoder.decode(self.word_scores(text), text.sentence_bounds, barriers)

    def _is_long(self, document: Sequence[Passage]) -> bool:
        """Returns whether a document is one raw text that is too long to be tagged at once."""
        is_raw_text = len(document) == 1 and not document[0].words
        return is_raw_text and len(document[0].text) > self._characters_at_once

    def _pieces(self, document: Sequence[Passage]) -> Iterator[Prediction]:
        def predict(text: str) -> Prediction:
            return next(self._predict([[Passage(text)]]))

        return predict_in_pieces(predict, document[0].text, self._characters_at_once)

    def _entities(self, text: TokenizedText, decoded: Decoded) -> list[list[Entity]]:
        if not len(decoded.spans):
            return [[] for _ in text.passage_starts[1:]]
        calibration = self.settings.calibration
        scores = calibrate(decoded.scores, calibration) if calibration else decoded.scores
        return make_entities(text, decoded.spans, self.types, scores)

    def _predict(self, documents: Documents) -> Iterator[Prediction]:
        text = self.tokenize(documents)
        decoded = self.decode(text)
        entity_probability = decoded.marginals @ (np.array(self.settings.labels) != "O")
        word_bounds = np.searchsorted(text.char_start, text.passage_starts).tolist()
        for number, entities in enumerate(self._entities(text, decoded)):
            offset = text.passage_starts[number]
            words = slice(word_bounds[number], word_bounds[number + 1])
            yield Prediction(
                entities=entities,
                char_start=text.char_start[words] - offset,
                char_end=text.char_end[words] - offset,
                marginals=decoded.marginals[words],
                word_confidence=decoded.word_confidence[words],
                entity_probability=entity_probability[words],
            )
