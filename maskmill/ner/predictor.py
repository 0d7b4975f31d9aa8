"""Entities in documents: units, the encoder on windows of them, and then the best tags of each sentence."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise
from typing import Annotated, NamedTuple

import numpy as np
from msgspec import Meta

from maskmill.annotations.passage import Documents, Passage
from maskmill.annotations.tags import Span, spans_of
from maskmill.ner.encoder_windows import FRAME, Pooling, Window, lay_out, to_windows
from maskmill.ner.units import UnitKind, Units, to_units
from maskmill.ner.viterbi import CrfScores, best_tags
from maskmill.tokenizer.tokenizer import Tokenizer

CHARACTERS_AT_ONCE = 1 << 18

Emit = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From padded ids (B, L) and positions (N,), counted through all their rows, to tag scores (N, K).
Both are int32. Two threads may call it at once."""


@dataclass(frozen=True)
class Entity:
    """`text` is the input's `[start:end]`. `score` is the least marginal probability of its units' tags."""

    type: str
    text: str
    start: int
    end: int
    score: float

    @property
    def span(self) -> Span:
        return Span(self.type, self.start, self.end)


class Prediction(NamedTuple):
    entities: list[Entity]
    ends: np.ndarray  # (units,): in characters
    chances: np.ndarray  # (units,): the marginal probability of each one's tag

    def confidence(self, span: Span) -> float:
        """The least chance among the units that these characters touch."""
        first, last = np.searchsorted(self.ends, [span.start + 1, span.end])
        return float(self.chances[first : last + 1].min(initial=1))


@dataclass(frozen=True)
class TaggerSettings:
    """How a tagger reads text, and what its scores stand for."""

    labels: list[str]
    max_length: Annotated[int, Meta(ge=3)]
    units: UnitKind = "given"
    context: Annotated[int, Meta(ge=0)] = 0
    pooling: Pooling = "first"


def _groups_by_length(windows: Sequence[Window], tokens: int) -> Iterator[Sequence[Window]]:
    """Longest first, and each about `tokens` large once padded."""
    ordered, at = sorted(windows, key=lambda window: window.start - window.end), 0
    while at < len(ordered):
        size = max(1, tokens // (ordered[at].end - ordered[at].start + FRAME))
        yield ordered[at : at + size]
        at += size


def _in_portions(documents: Iterable[Sequence[Passage]]) -> Iterator[Documents]:
    portion, size = [], 0
    for document in documents:
        portion.append(document)
        size += sum(len(passage.text) + 1 for passage in document)
        if size >= CHARACTERS_AT_ONCE:
            yield portion
            portion, size = [], 0
    yield portion


@dataclass(frozen=True)
class Predictor:
    """Holds no state, so threads may share it. With no `crf`, tags are read by the conlleval rule."""

    tokenizer: Tokenizer
    settings: TaggerSettings
    emit: Emit
    crf: CrfScores | None = None
    tokens_at_once: int = 4096

    def predict(self, documents: Iterable[Sequence[Passage]]) -> Iterator[Prediction]:
        """One for each passage in turn. Reads ahead, so as to fill the encoder's batches."""
        return chain.from_iterable(map(self._predict, _in_portions(documents)))

    def emissions(self, units: Units) -> np.ndarray:
        """(units, K)"""
        emissions = np.zeros((len(units.starts), len(self.settings.labels)), np.float32)
        special = self.tokenizer.special

        def fill_in(group: Sequence[Window]) -> None:
            length = group[0].end - group[0].start + FRAME
            ids = np.full((len(group), length), special.pad, np.int32)
            places = np.arange(len(group)) * length
            tagged, sizes, positions = lay_out(
                units, group, places, ids.ravel(), special, self.settings.pooling
            )
            scores = self.emit(ids, positions.astype(np.int32))
            emissions[tagged] = np.add.reduceat(scores, np.cumsum(sizes) - sizes) / sizes[:, None]

        windows = to_windows(units, self.settings.max_length, self.settings.context)
        # A second batch keeps the cores busy through the first one's small operations and its Python.
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(fill_in, _groups_by_length(windows, self.tokens_at_once)))
        return emissions

    def _predict(self, documents: Documents) -> Iterator[Prediction]:
        units, labels = to_units(documents, self.tokenizer, self.settings.units), self.settings.labels
        numbers, chances = best_tags(self.emissions(units), units.sentence_edges, labels, self.crf)
        tags = [labels[number] for number in numbers.tolist()]
        spans = [
            Span(kind, edge + first, edge + after)
            for edge, next_edge in pairwise(units.sentence_edges.tolist())
            for kind, first, after in spans_of(tags[edge:next_edge])
        ]
        unit_edges = np.searchsorted(units.starts, units.passage_starts).tolist()
        span_edges = np.searchsorted([span.start for span in spans], unit_edges).tolist()
        for number, passage in enumerate(chain.from_iterable(documents)):
            base, entities = units.passage_starts[number], []
            for kind, first, after in spans[span_edges[number] : span_edges[number + 1]]:
                start, end = int(units.starts[first] - base), int(units.ends[after - 1] - base)
                score = round(float(chances[first:after].min()), 4)
                entities.append(Entity(kind, passage.text[start:end], start, end, score))
            own = slice(unit_edges[number], unit_edges[number + 1])
            yield Prediction(entities, units.ends[own] - base, chances[own])
