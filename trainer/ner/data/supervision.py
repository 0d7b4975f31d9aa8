"""What is known of a text's entities, in a form that any head can learn from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span
from maskmill.words.spans import SpanArray
from maskmill.words.tokenization import TokenizedText


@dataclass(frozen=True)
class Supervision:
    text: TokenizedText
    spans: SpanArray  # Sorted, with indices into the tagger's types.
    # (words, types): the probability that an entity of this type here would be missing from `spans`.
    # It is 0 where the labels are complete, and 1 where nobody looked for the type.
    miss_rates: np.ndarray
    teacher: np.ndarray | None = None  # (words, labels): a teacher's probabilities of the IOB2 labels

    def continues_span(self) -> np.ndarray:
        """Returns (words + 1,): whether each word is in a span that began before it."""
        continues = np.zeros(self.text.word_count + 1, bool)
        continues[self.spans.inner_words()] = True
        return continues


def spans_in_characters(passages: Sequence[Passage], text: TokenizedText, types: Sequence[str]) -> SpanArray:
    """Returns the passages' spans, with offsets into their tokenized text."""
    type_index = {type: index for index, type in enumerate(types)}
    return SpanArray.from_rows(
        (type_index[type], offset + start, offset + end)
        for passage, offset in zip(passages, text.passage_starts.tolist(), strict=False)
        for type, start, end in passage.spans
    )


def spans_in_words(passages: Sequence[Passage], text: TokenizedText, types: Sequence[str]) -> SpanArray:
    """Returns the passages' spans as spans of the words that they touch, if they touch any."""
    spans = spans_in_characters(passages, text, types)
    starts = np.searchsorted(text.char_end, spans.start, side="right")
    ends = np.searchsorted(text.char_start, spans.end)
    return SpanArray(spans.type, starts, ends)[starts < ends]


def from_annotations(
    passages: Sequence[Passage], text: TokenizedText, types: Sequence[str], miss_rates: np.ndarray
) -> Supervision:
    """Returns what annotated passages say of their tokenized text. `miss_rates` is (types,)."""
    unknown = [Passage("", [Span("", start, end) for start, end in each.unknown]) for each in passages]
    by_word = np.tile(miss_rates, (text.word_count, 1))
    by_word[spans_in_words(unknown, text, [""]).words()] = 1
    return Supervision(text, spans_in_words(passages, text, types), by_word)
