"""Mixing the examples of several sources."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain
from operator import or_

import numpy as np

from maskmill.base.arithmetic import ceil_div
from trainer.ner.data.examples import Examples, concatenate
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.sources.base import ExampleStream

_MOST_STREAMED_STEPS = 256  # In a block, which is held in memory.
# For a file with only some of a smaller file's types. At 1, it makes the tagger neglect the other types.
_FEWER_TYPES_FACTOR = 0.25


def default_weights(provenances: Sequence[Provenance], streams: Sequence[ExampleStream]) -> list[float]:
    """Returns the square root of each source's size, or less for a large file that lacks some types."""
    sources = list(zip(provenances, streams, strict=True))
    gold = [(provenance.types, stream.size) for provenance, stream in sources if provenance.is_gold]
    weights = []
    for provenance, stream in sources:
        crowds_out_types = provenance.by_people and any(
            provenance.types < types and stream.size > size for types, size in gold
        )
        weights.append(stream.size**0.5 * (_FEWER_TYPES_FACTOR if crowds_out_types else 1))
    return weights


class Mixture:
    """Draws blocks of examples from several streams. A block is an epoch, if all of them are in memory."""

    def __init__(self, streams: Sequence[ExampleStream], weights: Sequence[float], batch_size: int) -> None:
        self._streams = streams
        self.is_in_memory = all(stream.is_in_memory for stream in streams)
        epoch_size = sum(stream.size for stream in streams)
        self.steps_in_epoch = ceil_div(epoch_size, batch_size)
        self.steps_in_files = ceil_div(sum(each.size for each in streams if each.is_in_memory), batch_size)
        block_size = epoch_size if self.is_in_memory else min(epoch_size, _MOST_STREAMED_STEPS * batch_size)
        # Every block has the same counts, with at least one from each stream.
        shares = np.divide(weights, sum(weights))
        self.counts = np.maximum(np.rint(shares * block_size), 1).astype(int).tolist()
        self.block_size = sum(self.counts)
        self.longest_window = max(stream.longest_window for stream in streams)
        self.most_words = max(stream.most_words for stream in streams)
        self.document_counts = np.sum([stream.document_counts for stream in streams], axis=0)
        self.seen = reduce(or_, (stream.seen for stream in streams))

    def blocks(self, first_block: int) -> Iterator[Examples]:
        """Yields blocks of `block_size` examples for ever."""
        draws = [
            stream.draws(count, first_block) for stream, count in zip(self._streams, self.counts, strict=True)
        ]
        for drawn in zip(*draws, strict=True):
            yield concatenate(list(chain.from_iterable(drawn)))
