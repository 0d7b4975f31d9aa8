"""Hiding some of the inputs in training, so that a tagger learns to do without each."""

from dataclasses import dataclass, replace

import numpy as np

from maskmill.sampling.random_stream import RandomStream
from maskmill.words.arrays import concat_ranges
from maskmill.words.tag_ids import is_begin
from trainer.ner.data.examples import Examples


@dataclass(frozen=True)
class Noise:
    mask_id: int
    token_dropout: float = 0  # The share of tokens that are masked. New words must be told by their context.
    case_dropout: float = 0.4  # The share of sentences whose case is hidden, as in lower-case text.
    gap_dropout: float = 0.2  # The share whose spacing is hidden, as in text that was split into words.
    term_dropout: float = 0.5  # The share of term matches that are hidden, as if the list lacked them.

    def apply(self, examples: Examples, stream: RandomStream) -> Examples:
        def choose(count: int, share: float) -> np.ndarray:
            return stream.uniform(count) < share

        inputs = dict(examples.inputs)
        ids = inputs["input_ids"]
        inputs["input_ids"] = np.where(choose(len(ids), self.token_dropout), self.mask_id, ids)

        for feature, share in (("case_ids", self.case_dropout), ("gap_ids", self.gap_dropout)):
            if feature in inputs:
                hidden = examples.windows.take(choose(len(examples), share))
                inputs[feature] = inputs[feature].copy()
                inputs[feature][concat_ranges(hidden.token_start, hidden.token_end - hidden.token_start)] = 0

        if "term_ids" in inputs:
            starts_match = is_begin(inputs["term_ids"][examples.first_token[:-1]])
            match_of_token = np.repeat(np.cumsum(starts_match), np.diff(examples.first_token))
            is_hidden = choose(starts_match.sum() + 1, self.term_dropout)
            inputs["term_ids"] = np.where(is_hidden[match_of_token], 0, inputs["term_ids"])
        return replace(examples, inputs=inputs)
