"""`ner-eval --redaction`: what `redact` would leave of the labelled spans, and what else it would mask."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from maskmill.annotations.passage import Documents, Passage, Range
from maskmill.annotations.tags import Span
from maskmill.base.terminal import log
from maskmill.redaction.masking import Masker
from maskmill.redaction.values import Value
from trainer.ner.evaluation.intervals import proportion_interval
from trainer.ner.evaluation.verdicts import Clusters
from trainer.types import Scores

# The values of --min-probability that --recall tries, from the one that masks least.
_THRESHOLDS = (0.9, 0.7, 0.5, 0.3, 0.2, 0.1, 0.05, 0.03, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0003, 0.0001)

Masks = list[list[Span]]
"""What is masked in each passage."""


class Leak(NamedTuple):
    """A labelled span of which a letter or a digit is not masked."""

    passage: Passage
    span: Span
    masks: list[Span]  # All those of its passage.


def _passage_starts(document: Sequence[Passage]) -> list[int]:
    return list(accumulate((len(passage.text) + 1 for passage in document[:-1]), initial=0))


def masks_by_threshold(masker: Masker, documents: Documents) -> Callable[[float], Masks]:
    """Runs the tagger once. Returns a function from a --min-probability to what `redact` masks with it.

    A document that comes as sentences is redacted as one text, with a sentence on each line.
    """
    rows = masker.examine(
        [[Value("\n".join(passage.text for passage in document))] for document in documents]
    )

    def masks_at(min_probability: float) -> Masks:
        masks = []
        for document, row in zip(documents, rows, strict=True):
            (spans,) = masker.masks(row, min_probability)
            ends = np.array([span.end for span in spans], int)
            starts = np.array([span.start for span in spans], int)
            for passage, offset in zip(document, _passage_starts(document), strict=True):
                length = len(passage.text)
                within = spans[ends.searchsorted(offset, "right") : starts.searchsorted(offset + length)]
                masks.append(
                    [
                        Span(type, max(start - offset, 0), min(end - offset, length))
                        for type, start, end in within
                    ]
                )
        return masks

    return masks_at


def _inside(ranges: Sequence[Span | Range], length: int) -> np.ndarray:
    """Returns (length,): whether each character lies in any of the ranges."""
    is_inside = np.zeros(length, bool)
    for *_, start, end in ranges:
        is_inside[start:end] = True
    return is_inside


def _share(name: str, hits: Sequence[int], totals: Sequence[int], clusters: Sequence[int]) -> Scores:
    """Returns a share and its interval, given counts and the cluster that each belongs to."""
    by_cluster = [np.bincount(np.array(clusters, int), counts) for counts in (hits, totals)]
    return {name: sum(hits) / max(1, sum(totals)), f"{name}_interval": list(proportion_interval(*by_cluster))}


def _coverage(rows: Sequence[tuple[bool, int]]) -> Scores:
    """`rows` say of each span whether it is covered, and give its cluster."""
    covered = [is_covered for is_covered, _ in rows]
    share = _share("covered", covered, [1] * len(rows), [cluster for _, cluster in rows])
    return share | {"support": len(rows), "leaks": len(rows) - sum(covered)}


@dataclass(frozen=True)
class LeakScorer:
    """Scores masks against a file's labels. A span is covered if all its letters and digits are masked."""

    documents: Documents
    types: Collection[str]  # Those to score. With none, all are.

    @cached_property
    def clusters(self) -> Clusters:
        return Clusters(list(chain.from_iterable(self.documents)), list(map(len, self.documents)))

    def __call__(self, masks: Masks) -> tuple[Scores, list[Leak]]:
        """Returns the scores under `redaction`, and the leaks."""
        by_type: dict[str, list[tuple[bool, int]]] = {}
        leaks = []
        leaking_documents = set()
        other_letters = []  # For each passage: how many are masked, how many there are, and its cluster.
        passages = [
            (number, passage) for number, document in enumerate(self.documents) for passage in document
        ]
        for index, ((number, passage), passage_masks) in enumerate(zip(passages, masks, strict=True)):
            text = passage.text
            is_masked = _inside(passage_masks, len(text))
            spans = [span for span in passage.spans if not self.types or span.type in self.types]
            for span in spans:
                is_covered = all(
                    is_masked[at] or not text[at].isalnum() for at in range(span.start, span.end)
                )
                by_type.setdefault(span.type, []).append((is_covered, self.clusters.at(index, span.start)))
                if not is_covered:
                    leaks.append(Leak(passage, span, passage_masks))
                    leaking_documents.add(number)
            is_other = np.fromiter(map(str.isalpha, text), bool, len(text))
            is_other &= ~_inside([*spans, *passage.unknown], len(text))
            other_letters.append(
                (int(is_masked[is_other].sum()), int(is_other.sum()), self.clusters.at(index, 0))
            )

        numbers = range(len(self.documents))
        leaks_somewhere = [number in leaking_documents for number in numbers]
        scores = {
            **_coverage(list(chain.from_iterable(by_type.values()))),
            "types": {type: _coverage(rows) for type, rows in sorted(by_type.items())},
            "documents": len(numbers),
            "leaking_documents": len(leaking_documents),
            **_share("leaking_share", leaks_somewhere, [1] * len(numbers), numbers),
            **_share("over_masked", *zip(*other_letters, strict=True)),
        }
        return scores, leaks


def threshold_for_recall(
    recall: float, scorer: LeakScorer, masks_at: Callable[[float], Masks]
) -> float | None:
    """Returns the highest --min-probability whose whole interval reaches `recall`, or warns why none does."""
    tried = []
    for threshold in _THRESHOLDS:
        scores, _ = scorer(masks_at(threshold))
        if scores["covered_interval"][0] >= recall:
            return threshold
        tried.append(scores)
    supported = np.floor(max(scores["covered_interval"][0] for scores in tried) * 100) / 100
    if any(scores["covered"] >= recall for scores in tried):
        trouble = (
            f"The file is too small to tell which --min-probability covers {recall:g} of new text's spans."
        )
        cure = "Label more documents"
    else:
        trouble = f"No --min-probability covers {recall:g} of this file's spans."
        cure = "Improve the tagger, add --patterns"
    log.warning(f"{trouble} The most that it supports is {supported:.2f}. {cure}, or ask for less.")
    return None
