"""What is known of a text's entities, in a form that any head can learn from."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.tagging.predictor import Predictor
from maskmill.words.arrays import concat_ranges, overlaps_none
from maskmill.words.tokenization import TokenizedText

# The share of entities that partial labels are taken to miss. At 1, the best tagger would tag every word.
PARTIAL_MISS_RATE = 0.5


@dataclass(frozen=True)
class Supervision:
    text: TokenizedText
    # (spans, 3): the first word, one past the last word, and the type's index among the tagger's types.
    # They are sorted by start, the longer first. An index past the last type stands for any type.
    spans: np.ndarray
    # (words, types): the probability that an entity of this type here would be missing from `spans`.
    # It is 0 where the labels are complete, and 1 where nobody looked for the type.
    miss_rates: np.ndarray
    teacher: np.ndarray | None = None  # (words, labels): a teacher's probabilities of the IOB2 labels

    def continues_span(self) -> np.ndarray:
        """Returns (words + 1,): whether each word is in a span that began before it."""
        starts, ends, _ = self.spans.T
        continues = np.zeros(self.text.word_count + 1, bool)
        continues[concat_ranges(starts + 1, ends - starts - 1)] = True
        return continues

    def with_spans(self, others: np.ndarray, may_overlap: bool = False) -> "Supervision":
        """Returns this with `others` added, but for those that overlap its own spans and may not."""
        if not may_overlap:
            others = others[overlaps_none(others, self.spans, self.text.word_count)]
        spans = np.concatenate([self.spans, others])
        return replace(self, spans=spans[np.lexsort((-spans[:, 1], spans[:, 0]))])


def span_array(rows: Iterable[Sequence[int]]) -> np.ndarray:
    return np.array(list(rows), np.int64).reshape(-1, 3)


def miss_rates_of(types: Sequence[str], complete: Collection[str], partial: Collection[str]) -> np.ndarray:
    """Returns the miss rate of each type, for a source that labels some completely and some partially."""
    rates = (
        dict.fromkeys(types, 1.0) | dict.fromkeys(partial, PARTIAL_MISS_RATE) | dict.fromkeys(complete, 0.0)
    )
    return np.array([rates[type] for type in types], np.float32)


def _in_words(ranges: np.ndarray, text: TokenizedText) -> np.ndarray:
    """Converts the first two columns from characters to the words that they touch, if they touch any."""
    ranges = ranges.copy()
    ranges[:, 0] = np.searchsorted(text.char_end, ranges[:, 0], side="right")
    ranges[:, 1] = np.searchsorted(text.char_start, ranges[:, 1])
    return ranges[ranges[:, 0] < ranges[:, 1]]


def from_annotations(
    passages: Sequence[Passage], text: TokenizedText, types: Sequence[str], miss_rates: np.ndarray
) -> Supervision:
    """Returns what annotated passages say of their tokenized text. `miss_rates` is (types,)."""
    type_index = {type: index for index, type in enumerate(types)}
    spans = []
    unknown = []
    for passage, offset in zip(passages, text.passage_starts.tolist(), strict=False):
        spans += [(offset + start, offset + end, type_index[type]) for type, start, end in passage.spans]
        unknown += [(offset + start, offset + end, 0) for start, end in passage.unknown]

    by_word = np.tile(miss_rates, (text.word_count, 1))
    starts, ends, _ = _in_words(span_array(unknown), text).T
    by_word[concat_ranges(starts, ends - starts)] = 1
    return Supervision(text, _in_words(span_array(spans), text), by_word)


def with_old_types(supervision: Supervision, old_tagger: Predictor, types: Sequence[str]) -> Supervision:
    """Lets the tagger that training continues from label those of its types that a source doesn't label."""
    unlabelled = {
        type: index
        for index, type in enumerate(types)
        if type in old_tagger.settings.types and (supervision.miss_rates[:, index] == 1).all()
    }
    if not unlabelled:
        return supervision
    found = old_tagger.decode(supervision.text).spans
    spans = span_array((start, end, unlabelled[type]) for type, start, end in found if type in unlabelled)
    miss_rates = supervision.miss_rates.copy()
    miss_rates[:, list(unlabelled.values())] = 0
    may_overlap = old_tagger.settings.head == "span"
    return replace(supervision.with_spans(spans, may_overlap), miss_rates=miss_rates)
