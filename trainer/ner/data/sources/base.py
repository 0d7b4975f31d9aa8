"""The interface of a source, and the mixture of several."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.tagging.predictor import Predictor
from trainer.ner.data.examples import Examples, concatenate, make_examples
from trainer.ner.data.supervision import Supervision, with_old_types

if TYPE_CHECKING:
    from trainer.ner.model.tagging_model import TaggingModel

_MOST_STREAMED_STEPS = 256  # In a block, which is held in memory.


@dataclass(frozen=True)
class Student:
    """The tagger that is being trained, and the one that it continues from, if any."""

    model: "TaggingModel"
    old_tagger: Predictor | None = None

    def examples(self, supervision: Supervision) -> Examples:
        if self.old_tagger:
            supervision = with_old_types(supervision, self.old_tagger, self.model.settings.types)
        return make_examples(supervision, self.model)


class Source(ABC):
    """An endless series of examples. It repeats its data, in an order that a seed fixes."""

    size: int  # The number of examples in one pass.
    longest_window: int  # In tokens, the special ones included.
    most_words: int  # In one example.
    token_ids: np.ndarray  # The ids that occur.
    is_streamed = False

    @abstractmethod
    def draws(self, count: int, first_draw: int) -> Iterator[list[Examples]]:
        """Yields the series `count` examples at a time, after skipping `first_draw` such draws."""


class Mixture:
    """Draws blocks of examples from several sources. A block is an epoch, unless a source is streamed."""

    def __init__(self, sources: Sequence[Source], weights: Sequence[float], batch_size: int) -> None:
        self.sources = sources
        shares = np.divide(weights, sum(weights))
        self.is_streamed = any(source.is_streamed for source in sources)
        epoch_size = sum(source.size for source in sources)
        self.steps_in_epoch = ceil_div(epoch_size, batch_size)
        size_of_files = sum(source.size for source in sources if not source.is_streamed)
        self.steps_in_files = ceil_div(size_of_files, batch_size)
        block_size = min(epoch_size, _MOST_STREAMED_STEPS * batch_size) if self.is_streamed else epoch_size
        # Every block has the same counts, with at least one from each source.
        self.counts = np.maximum(np.rint(shares * block_size), 1).astype(int).tolist()
        self.block_size = sum(self.counts)
        self.longest_window = max(source.longest_window for source in sources)
        self.most_words = max(source.most_words for source in sources)

    def blocks(self, first_block: int) -> Iterator[Examples]:
        """Yields blocks of `block_size` examples for ever."""
        draws = [
            source.draws(count, first_block) for source, count in zip(self.sources, self.counts, strict=True)
        ]
        for drawn in zip(*draws, strict=True):
            yield concatenate(list(chain.from_iterable(drawn)))
