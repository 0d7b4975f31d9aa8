"""From token ids to shards: cutting chunks, sending each to its shard, and writing the shards."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from maskmill.base.arithmetic import ceil_div
from maskmill.corpus.tally import Tally
from maskmill.dataset.manifest import SPLITS, shard_name
from maskmill.dataset.settings import Settings
from maskmill.dataset.shards import make_examples
from maskmill.dataset.tfrecord import write_shard
from maskmill.outputs.folder import OutputFolder
from maskmill.sampling.chunks import Chunks, cut
from maskmill.sampling.random_stream import RandomStream
from pipeline.curation.arrays import distinct
from pipeline.curation.repetition import NgramSample
from pipeline.curation.tokenized import TokenizedBatch
from pipeline.workers.parcels import Group, Parcel, report
from pipeline.workers.route import Route
from pipeline.workers.tokenizing import staged_tokenizer
from pipeline.workers.window_folders import window_folder

TEXT_PER_SHARD = 32 << 20
_SMALL_CORPUS = 4 << 20
_TOKENS_PER_SEND = 2 << 20
_SAMPLED_SHARDS = 1 / 32  # The 13-grams that are sampled would fill this much of a shard.


def default_shards(text_bytes: int) -> int:
    """One for a small corpus, where rows need each other's company to be paired; else a multiple of 8."""
    return 1 if text_bytes < _SMALL_CORPUS else 8 * ceil_div(text_bytes, 8 * TEXT_PER_SHARD)


@dataclass(frozen=True)
class Sharding:
    """The parts of the route are the training shards, and then the validation shards."""

    settings: Settings
    output: OutputFolder
    first_shards: dict[str, int]  # By split: the number of the first, after those of an earlier build.

    @property
    def _train_shards(self) -> int:
        return self.settings.shards or 1

    @property
    def _validation_shards(self) -> int:
        fraction = self.settings.validation_fraction
        return math.ceil(self._train_shards * fraction / (1 - fraction) / self.settings.passes)

    @property
    def route(self) -> Route:
        return Route("Write shards", self._train_shards + self._validation_shards, Chunks.concatenate)

    def _is_validation(self, chunks: Chunks) -> np.ndarray:
        return chunks.index["document"] < np.uint64(int(self.settings.validation_fraction * 2**64))

    def cut_chunks(self, batch: TokenizedBatch) -> Iterator[Parcel]:
        settings = self.settings
        tally = Tally()
        chunks = cut(batch.tokens, batch.lengths, settings.chunk_length, settings.shortest_chunk)
        held_out = self._is_validation(chunks)[chunks.index["position"] == 0]
        share = _SAMPLED_SHARDS * settings.passes / self._train_shards
        yield report("sample", NgramSample.of(batch, held_out, share))

        if not settings.pack and (too_short := chunks.lengths < settings.shortest_chunk).any():
            chunks = chunks[~too_short]
        tally.counts.update(
            documents=len(batch.documents),
            tokens=len(batch.tokens),
            tokens_dropped=len(batch.tokens) - len(chunks.tokens),
            unknown_tokens=int(np.count_nonzero(batch.tokens == staged_tokenizer(self.output).special.unk)),
        )
        yield report("tally", tally)
        yield from self._send(chunks.keyed(settings.seed, 0))
        if settings.passes > 1:
            train = chunks[~self._is_validation(chunks)]
            later = range(1, settings.passes)
            together = ceil_div(_TOKENS_PER_SEND, len(batch.tokens))
            for at in range(0, len(later), together):
                passes = [train.keyed(settings.seed, number) for number in later[at : at + together]]
                yield from self._send(Chunks.concatenate(passes))

    def _send(self, chunks: Chunks) -> Iterator[Parcel]:
        keys = chunks.index["key"]
        held_out = self._train_shards + keys % max(1, self._validation_shards)
        return self.route.send(
            chunks, np.where(self._is_validation(chunks), held_out, keys % self._train_shards)
        )

    def _count_duplicates(self, chunks: Chunks) -> int:
        """Equal documents have equal keys, so their first chunks of the first pass meet in one shard."""
        first_chunks = Chunks(chunks.tokens[:0], chunks.index[chunks.index["position"] == 0])
        keys = first_chunks.index["key"][
            first_chunks.index["key"] == first_chunks.keyed(self.settings.seed, 0).index["key"]
        ]
        return len(keys) - len(distinct(keys))

    def write(self, group: Group) -> Iterator[Parcel]:
        settings = self.settings
        tally = Tally()
        is_train = group.part < self._train_shards
        split = "train" if is_train else "validation"
        number = self.first_shards[split] + (group.part if is_train else group.part - self._train_shards)
        count = self.first_shards[split] + (self._train_shards if is_train else self._validation_shards)
        passes = settings.passes if is_train else 1
        chunks = Chunks.concatenate(list(self.route.received(group)))
        stream = RandomStream(settings.seed, SPLITS.index(split), number)
        vocabulary = staged_tokenizer(self.output).vocabulary
        examples = make_examples(chunks, settings, vocabulary, stream, tally.counts)
        if (first := next(examples, None)) is not None:  # A shard with no row is not written.
            folder = window_folder(self.output, group.time_window).staging
            name = shard_name(split, number, count)
            yield report(split, write_shard(folder, name, chain([first], examples), settings.compression))
        left_over = len(chunks.tokens) - tally.counts["tokens_written"]  # A last lone token of --pack.
        tally.counts["tokens_dropped"] = ceil_div(left_over, passes)
        tally.counts["duplicate_documents"] = self._count_duplicates(chunks)
        yield report("tally", tally)
