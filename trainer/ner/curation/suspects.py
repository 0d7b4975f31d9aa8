"""Ranking sentences by how much a tagger that never saw them doubts their labels."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.annotations.renaming import Renaming
from maskmill.annotations.tags import Span
from maskmill.labelling.teacher_alignment import as_iob2_marginals, open_entities_with_begin
from maskmill.tagging.settings import TaggerSettings
from maskmill.words.tokenization import TokenizedText
from trainer.ner.data.supervision import from_annotations
from trainer.ner.model.heads.tag_targets import tag_targets


class ReviewPredictions(NamedTuple):
    """What a tagger makes of a file, whose passages are those of `text`."""

    text: TokenizedText
    settings: TaggerSettings
    spans: Sequence[Span]  # In words.
    marginals: np.ndarray  # (words, labels)
    renaming: Renaming = Renaming()  # From the tagger's types to the file's.


class Suspect(NamedTuple):
    text: str  # One sentence.
    place: str
    score: float  # From 0 to 1: the tagger's doubt of the given tag that it believes least.
    given: list[Span]  # In the sentence's characters.
    suggested: list[Span]
    id: str | int | None  # The user's, of the document.
    start: int  # The sentence's offset in its passage.

    def to_dict(self) -> dict[str, Any]:
        def described(spans: list[Span]) -> list[dict[str, Any]]:
            return [span._asdict() | {"text": self.text[span.start : span.end]} for span in spans]

        return self._asdict() | {"given": described(self.given), "suggested": described(self.suggested)}


def _doubts(
    passages: Sequence[Passage], predicted: ReviewPredictions, types: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the doubt of each word's given tag, and the sentence bounds that cut no given span."""
    text = predicted.text
    labelled_types = {span.type for passage in passages for span in passage.spans}
    is_unlabelled = np.array([type not in labelled_types for type in types], np.float32)
    supervision = from_annotations([passage.flat() for passage in passages], text, types, is_unlabelled)
    (allowed_tags,) = tag_targets(supervision).values()
    labels = list(map(predicted.renaming.tag, predicted.settings.labels))
    marginals = as_iob2_marginals(predicted.marginals, labels, types)
    marginals = open_entities_with_begin(marginals, text.sentence_bounds)
    doubts = 1 - (marginals * allowed_tags).sum(1)
    return doubts, text.sentence_bounds[~supervision.continues_span()[text.sentence_bounds]]


def find_suspects(passages: Sequence[Passage], predicted: ReviewPredictions) -> list[Suspect]:
    """Returns the sentences on which the tagger disagrees with the labels, the most doubtful first."""
    text = predicted.text
    labelled_types = {span.type for passage in passages for span in passage.spans}
    taggers_types = predicted.renaming.types(predicted.settings.types)
    doubts, bounds = _doubts(passages, predicted, sorted(labelled_types.union(taggers_types)))
    found = [span for span in predicted.renaming.spans(predicted.spans) if span.type in labelled_types]
    found_bounds = np.searchsorted([span.start for span in found], bounds).tolist()

    suspects = []
    for (first_word, end_word), (first_span, end_span) in zip(
        pairwise(bounds), pairwise(found_bounds), strict=True
    ):
        start = int(text.char_start[first_word])
        end = int(text.char_end[end_word - 1])
        number = int(np.searchsorted(text.passage_starts, start, side="right")) - 1
        passage = passages[number]
        in_passage = start - int(text.passage_starts[number])
        given = [
            Span(type, span_start - in_passage, min(span_end - in_passage, end - start))
            for type, span_start, span_end in passage.spans
            if 0 <= span_start - in_passage < end - start
        ]
        suggested = [
            Span(type, int(text.char_start[first]) - start, int(text.char_end[last - 1]) - start)
            for type, first, last in found[first_span:end_span]
        ]
        if set(given) != set(suggested):
            score = float(doubts[first_word:end_word].max().clip(0, 1))
            suspects.append(
                Suspect(text.text[start:end], passage.place, score, given, suggested, passage.id, in_passage)
            )
    return sorted(suspects, key=lambda suspect: -suspect.score)
