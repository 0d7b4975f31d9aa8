"""The steps of learning a vocabulary as plain functions, which a worker can run without Beam."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.base import storage
from pipeline.base.errors import InputError
from pipeline.base.stored_json import dump_json
from pipeline.corpus.documents import Tally, in_batches, read_task
from pipeline.corpus.options import CorpusOptions
from pipeline.corpus.plan import Task
from pipeline.stages.parcels import Carrier, Group, Keyed
from pipeline.tokenizer.files import tokenizer_files
from pipeline.tokenizer.tokenizer import Tokenizer
from pipeline.vocab.options import VocabOptions
from pipeline.vocab.pieces import definition_of, learn_pieces
from pipeline.vocab.words import count_words

REPORT = "corpus_stats.json"
_MOST_WORDS = 2_000_000  # Rarer words than the commonest this many don't sway a vocabulary.
_MOST_CHUNKS_HELD = 1_000_000
_BUCKETS = 64


@dataclass(frozen=True)
class Learn:
    """A block is a part of the word counts, and a tally of the reading."""

    options: VocabOptions
    corpus: CorpusOptions
    output: str
    carrier: Carrier

    def count(self, task: Task) -> Iterator[Keyed]:
        tally = Tally()
        chunks: Counter[str] = Counter()
        for batch in in_batches(read_task(task, self.corpus, tally), 1 << 19):
            tally.counts["documents"] += len(batch)
            chunks.update(" ".join(batch).split())
            if len(chunks) > _MOST_CHUNKS_HELD:
                yield from self._send(chunks, Tally())
                chunks.clear()
        yield from self._send(chunks, tally)

    def _send(self, chunks: Counter[str], tally: Tally) -> Iterator[Keyed]:
        buckets: list[dict[str, int]] = [{} for _ in range(_BUCKETS)]
        for word, count in count_words(chunks, self.options.cased).items():
            buckets[zlib.crc32(word.encode()) % _BUCKETS][word] = count
        return self.carrier.send(
            (key, (words, Tally() if key else tally)) for key, words in enumerate(buckets)
        )

    def _sum(self, group: Group) -> tuple[Counter[str], Tally]:
        total: Counter[str] = Counter()
        tallies = []
        for words, tally in self.carrier.receive(group[1]):
            total.update(words)
            tallies.append(tally)
        return total, Tally.merge(tallies)

    def add_up(self, group: Group) -> Iterator[Keyed]:
        words, tally = self._sum(group)
        common = heapq.nlargest(_MOST_WORDS // _BUCKETS, words.items(), key=lambda item: (item[1], item[0]))
        return self.carrier.send([(0, (dict(common), tally))])

    def write(self, group: Group) -> list[str]:
        words, tally = self._sum(group)
        if not words:
            raise InputError("The corpus is empty: it has no words. Check --input and --text-field.")
        pieces = learn_pieces(words, self.options.size, self.options.cased)
        tokenizer = Tokenizer(definition_of(pieces, self.options.cased), self.output)
        # The report goes first: it marks the folder as one that --overwrite may write to again.
        files = {REPORT: dump_json(tally.as_stats() | {"pieces": len(pieces)})} | tokenizer_files(tokenizer)
        for name, content in files.items():
            storage.write_bytes(storage.join(self.output, name), content)
        return [self.output]
