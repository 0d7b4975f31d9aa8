"""Mixing the examples of several sources."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import chain
from operator import or_

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.base.terminal import log
from trainer.ner.data.examples import Examples, Student, concatenate
from trainer.ner.data.sources.base import ExampleStream, Source
from trainer.ner.data.training_data import TrainingData
from trainer.training.options import TrainingOptions

_MOST_STREAMED_STEPS = 256  # In a block, which is held in memory.
# For a file with only some of a smaller file's types. At 1, it makes the tagger neglect the other types.
_FEWER_TYPES_FACTOR = 0.25


def _weights(sources: Sequence[Source], streams: Sequence[ExampleStream]) -> list[float]:
    """Returns the square root of each source's size, or less for a large file that lacks some types."""
    sized = [(source, stream.size) for source, stream in zip(sources, streams, strict=True)]
    gold = [(source.provenance.types, size) for source, size in sized if source.provenance.is_gold]
    weights = []
    for source, size in sized:
        crowds_out_types = any(source.provenance.types < types and size > other for types, other in gold)
        factor = _FEWER_TYPES_FACTOR if source.provenance.by_people and crowds_out_types else 1
        weights.append(source.weight or size**0.5 * factor)
    return weights


class Mixture:
    """Draws blocks of examples from several streams. A block is an epoch, if all of them are in memory."""

    def __init__(
        self,
        streams: Sequence[ExampleStream],
        weights: Sequence[float],
        batch_size: int,
        epoch_size: int | None = None,
    ) -> None:
        """An epoch has as many examples as the streams have together, unless `epoch_size` says."""
        self._streams = streams
        self.is_in_memory = all(stream.is_in_memory for stream in streams)
        epoch_size = epoch_size or sum(stream.size for stream in streams)
        self.steps_in_epoch = ceil_div(epoch_size, batch_size)
        size_of_files = sum(stream.size for stream in streams if stream.is_in_memory)
        self.steps_in_files = ceil_div(min(size_of_files, epoch_size), batch_size)
        block_size = epoch_size if self.is_in_memory else min(epoch_size, _MOST_STREAMED_STEPS * batch_size)
        # Every block has the same counts, with at least one from each stream.
        shares = np.divide(weights, sum(weights))
        self.counts = np.maximum(np.rint(shares * block_size), 1).astype(int).tolist()
        self.block_size = sum(self.counts)
        self.longest_window = max(stream.longest_window for stream in streams)
        self.most_words = max(stream.most_words for stream in streams)
        # Not the sum, as several sources may have the same document.
        self.document_counts = np.max([stream.document_counts for stream in streams], axis=0)
        self.seen = reduce(or_, (stream.seen for stream in streams))

    def blocks(self, first_block: int) -> Iterator[Examples]:
        """Yields blocks of `block_size` examples for ever."""
        draws = [
            stream.draws(count, first_block) for stream, count in zip(self._streams, self.counts, strict=True)
        ]
        for drawn in zip(*draws, strict=True):
            yield concatenate(list(chain.from_iterable(drawn)))


def mix(data: TrainingData, student: Student, options: TrainingOptions) -> Mixture:
    """Returns the mixture of all the sources, and says what each gives."""
    streams = [source.stream(student, options.seed) for source in data.sources]
    weights = _weights(data.sources, streams)
    epoch_size = sum(stream.size for stream in streams)
    if rehearsed := [source.stream(student, options.seed) for source in data.rehearsal.train]:
        # Its share follows the square root of its size too, but is no larger than the new sources'.
        added_share = min(1, (sum(stream.size for stream in rehearsed) / epoch_size) ** 0.5)
        of_rehearsed = np.array(_weights(data.rehearsal.train, rehearsed))
        weights += (of_rehearsed / of_rehearsed.sum() * added_share * sum(weights)).tolist()
        epoch_size = round(epoch_size * (1 + added_share))
        streams += rehearsed

    mixture = Mixture(streams, weights, options.batch_size, epoch_size)
    sources = [*data.sources, *data.rehearsal.train]
    for source, stream, count in zip(sources, streams, mixture.counts, strict=True):
        share = f" It gives {count / mixture.block_size:.0%} of the examples." if len(sources) > 1 else ""
        log.info(f"{source.path}: {stream.size:,} sentences, {source.provenance.describe()}.{share}")
    return mixture
