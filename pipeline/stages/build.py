"""The steps of a build as plain functions, which a worker can run without Beam."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np

from pipeline.base import storage
from pipeline.base.arithmetic import ceil_div
from pipeline.base.errors import InputError
from pipeline.corpus.documents import Tally, in_batches, read_task
from pipeline.corpus.options import CorpusOptions
from pipeline.corpus.pieces import clean_pieces
from pipeline.corpus.plan import Task
from pipeline.dataset.manifest import SPLITS, TOKENIZER, Manifest, Shard, shard_name
from pipeline.dataset.settings import Settings
from pipeline.dataset.shards import make_examples
from pipeline.dataset.staging import Staging
from pipeline.dataset.tfrecord import write_shard
from pipeline.sampling.random_stream import RandomStream
from pipeline.sampling.windows import Windows, cut
from pipeline.stages.parcels import Carrier, Group, Keyed
from pipeline.stages.routing import Routing
from pipeline.tokenizer.tokenizer import Tokenizer

_TALLY_KEY = -1
_CHARACTERS_AT_ONCE = 1 << 19

Report = tuple[Tally, dict[int, Shard]]


def check_tokenizer(tokenizer: Tokenizer, settings: Settings) -> None:
    if settings.masking == "word" and tokenizer.word_starts is None:
        raise InputError(
            f"--masking word needs to know where words start, and the pieces of {tokenizer.name} don't show "
            "it. Use --masking token, or a WordPiece tokenizer."
        )


@lru_cache(maxsize=1)
def _staged_tokenizer(folder: str) -> Tokenizer:
    return Tokenizer(storage.read_bytes(storage.join(folder, TOKENIZER)), folder)


@dataclass(frozen=True)
class Build:
    """Workers get the tokenizer from the staging folder, so they need no hub and the graph stays small."""

    settings: Settings
    staging: Staging
    routing: Routing
    carrier: Carrier = field(default_factory=Carrier)
    sources: dict[str, Any] = field(default_factory=dict)

    @property
    def _tokenizer(self) -> Tokenizer:
        return _staged_tokenizer(self.staging.folder)

    def warm_up(self) -> None:
        self._tokenizer.encode([""])

    def read_files(self, task: Task) -> Iterator[Keyed]:
        tally = Tally()
        return self._send(read_task(task, CorpusOptions.pick(self.sources), tally), tally)

    def read_strings(self, documents: list[str]) -> Iterator[Keyed]:
        tally = Tally()
        tally.counts["empty_documents"] += sum(not document.strip() for document in documents)
        return self._send((piece for document in documents for piece in clean_pieces(document)), tally)

    def _send(self, documents: Iterable[str], tally: Tally) -> Iterator[Keyed]:
        def blocks() -> Iterator[tuple[int, Any]]:
            yield from self.routing.scatter(self._windows(documents, tally), self.routing.spans[0])
            yield _TALLY_KEY, tally

        return self.carrier.send(blocks())

    def _windows(self, documents: Iterable[str], tally: Tally) -> Iterator[Windows]:
        settings, tokenizer = self.settings, self._tokenizer
        for batch in in_batches(documents, _CHARACTERS_AT_ONCE):
            ids, lengths = tokenizer.encode(batch)
            windows = cut(ids, lengths, settings.window, settings.shortest_window)
            if not settings.pack and (too_short := windows.lengths < settings.shortest_window).any():
                windows = windows.take(~too_short)
            tally.counts.update(
                documents=int(np.count_nonzero(lengths)),
                empty_documents=int(np.count_nonzero(lengths == 0)),
                tokens=len(ids),
                tokens_dropped=len(ids) - len(windows.tokens),
                unknown_tokens=int(np.count_nonzero(ids == tokenizer.special.unk)),
            )
            yield windows.keyed(settings.seed, 0)
            if settings.passes > 1:
                train = windows.take(~self.routing.is_validation(windows))
                yield from (train.keyed(settings.seed, number) for number in range(1, settings.passes))

    def regroup(self, span: int, group: Group) -> Iterator[Keyed]:
        key, blocks = group[0], self.carrier.receive(group[1])
        if key == _TALLY_KEY:
            return self.carrier.send([(key, Tally.merge(blocks))])
        return self.carrier.send(self.routing.scatter(blocks, span))

    def write(self, group: Group) -> Iterator[Report]:
        slot, blocks = group[0], self.carrier.receive(group[1])
        if slot == _TALLY_KEY:
            yield Tally.merge(blocks), {}
            return
        settings, tally = self.settings, Tally()
        split, number, count = self.routing.shard_of(slot)
        windows, stream = (
            Windows.concatenate(list(blocks)),
            RandomStream(settings.seed, SPLITS.index(split), number),
        )
        examples = make_examples(windows, settings, self._tokenizer.vocabulary, stream, tally.counts)
        written = {}
        if (first := next(examples, None)) is not None:  # No file is empty: Beam can't put one on S3.
            name, examples = shard_name(split, number, count), chain([first], examples)
            written[slot] = write_shard(self.staging.folder, name, examples, settings.compression)
        left_over = len(windows.tokens) - tally.counts["tokens_written"]  # A last lone token of --pack.
        tally.counts["tokens_dropped"] = ceil_div(left_over, (settings.passes if split == "train" else 1))
        yield tally, written

    def publish(self, group: tuple[int, Iterable[Report]]) -> list[str]:
        """Gives the path of the dataset."""
        if self.staging.is_published():  # The runner is trying again after all went well.
            self.staging.discard()
            return [self.staging.output]
        reports = list(group[1])
        tally = Tally.merge(tally for tally, _ in reports)
        written = {slot: shard for _, shards in reports for slot, shard in shards.items()}
        self._refuse_empty(tally, written)
        splits: dict[str, list[Shard]] = {split: [] for split in SPLITS}
        for slot in sorted(written):
            splits[self.routing.shard_of(slot)[0]].append(written[slot])
        stats = tally.as_stats()
        vocabulary, digest = (
            self._tokenizer.vocabulary,
            hashlib.sha256(self._tokenizer.definition).hexdigest(),
        )
        self.staging.publish(
            Manifest(self.settings, self.sources, vocabulary.size, vocabulary.special, stats, splits, digest)
        )
        return [self.staging.output]

    def _refuse_empty(self, tally: Tally, written: dict[int, Shard]) -> None:
        if not written:
            skipped = (
                f" {tally.counts['skipped']:,} bad rows or files were skipped." if tally.problems else ""
            )
            raise InputError(
                f"The corpus is empty: it has no document of {self.settings.shortest_window} tokens or more."
                f"{skipped} Check --input, --text-field and --documents."
            )
        if min(written) >= self.routing.train_shards:
            raise InputError(
                f"All {tally.counts['documents']:,} documents fell in the validation split. "
                "Lower --validation-fraction, to 0 if need be."
            )
