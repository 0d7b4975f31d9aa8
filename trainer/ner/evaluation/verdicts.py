"""Every gold or predicted entity as a row that can be counted, in the cluster that it is resampled with."""

from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.text.sentences import sentence_starts
from trainer.ner.evaluation.outcomes import Outcome, find_inner

_FEWEST_CLUSTERS = 8
_MOST_SENTENCES_IN_CLUSTER = 30


class Verdict(NamedTuple):
    """An entity that is gold, predicted, or both."""

    type: str
    text: str
    is_gold: bool
    is_predicted: bool
    score: float  # The tagger's, or 0 if it is not predicted.
    is_inner: bool  # Whether it is inside another gold entity or, if it is not gold, another prediction.
    cluster: int

    @property
    def is_right(self) -> bool:
        return self.is_gold and self.is_predicted


class Clusters:
    """Divides a file into the clusters that intervals resample.

    A tagger that misses a name misses it all through a document, so the clusters are documents. A file
    with too few of them is divided into runs of neighbouring sentences.
    """

    def __init__(self, passages: Sequence[Passage], document_lengths: Sequence[int] = ()) -> None:
        """`document_lengths` has the number of passages in each document."""
        if len(document_lengths) >= _FEWEST_CLUSTERS:
            self.unit = "documents"
            self._sentence_starts: list[list[int]] = [[] for _ in passages]
            self._first_unit = np.repeat(np.arange(len(document_lengths)), document_lengths).tolist()
            self._units_in_cluster = 1
        else:
            self.unit = "runs of sentences"
            self._sentence_starts = [sentence_starts(passage.text) for passage in passages]
            sentence_counts = [len(starts) + 1 for starts in self._sentence_starts]
            self._first_unit = np.cumsum([0, *sentence_counts]).tolist()
            run_length = sum(sentence_counts) // _FEWEST_CLUSTERS
            self._units_in_cluster = min(max(run_length, 1), _MOST_SENTENCES_IN_CLUSTER)

    def at(self, passage_index: int, char_offset: int) -> int:
        """Returns the number of the cluster that holds this character of this passage."""
        sentence = bisect_right(self._sentence_starts[passage_index], char_offset)
        return (self._first_unit[passage_index] + sentence) // self._units_in_cluster


def judge(outcomes: Sequence[Outcome], clusters: Clusters) -> list[Verdict]:
    """Returns a verdict on each distinct span. A prediction is right if its type and both its ends are."""
    verdicts = []
    for passage_index, outcome in enumerate(outcomes):
        gold = set(outcome.gold)
        scores = {entity.span: entity.score for entity in outcome.entities}
        inner = set(find_inner(outcome.passage.spans)) | (set(find_inner(scores)) - gold)
        verdicts += [
            Verdict(
                type=span.type,
                text=outcome.passage.text[span.start : span.end],
                is_gold=span in gold,
                is_predicted=span in scores,
                score=scores.get(span, 0.0),
                is_inner=span in inner,
                cluster=clusters.at(passage_index, span.start),
            )
            for span in sorted(gold | scores.keys())
        ]
    return verdicts
