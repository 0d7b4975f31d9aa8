"""The steps of learning a vocabulary: counting words, adding the counts up, and learning pieces."""

import heapq
import zlib
from collections import Counter
from collections.abc import Iterator

from maskmill.base.errors import InputError
from maskmill.corpus.document import in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from maskmill.outputs.folder import OutputFolder
from maskmill.tokenizer.tokenizer import Tokenizer
from pipeline.vocab.extension import extend, extension_stats
from pipeline.vocab.options import VocabOptions
from pipeline.vocab.output import write_vocabulary
from pipeline.vocab.pieces import learn_tokenizer
from pipeline.vocab.words import count_words
from pipeline.workers.parcels import Group, Parcel, report
from pipeline.workers.route import Route

ADDING = Route("Add up", 64)
_MOST_WORDS = 2_000_000  # Rarer words than the commonest this many don't sway a vocabulary.
_MOST_CHUNKS_HELD = 1_000_000


def count(options: VocabOptions, reading: CorpusOptions, task: Task) -> Iterator[Parcel]:
    tally = Tally()
    cased = options.cased or bool(options.extend)  # An extension takes its base's case later.
    chunks: Counter[str] = Counter()
    for batch in in_batches(read_documents(task, reading, tally), 1 << 19):
        tally.counts["documents"] += len(batch)
        chunks.update(" ".join([document.text for document in batch]).split())
        if len(chunks) > _MOST_CHUNKS_HELD:
            yield from _send(count_words(chunks, cased))
            chunks.clear()
    yield from _send(count_words(chunks, cased))
    yield report("tally", tally)


def _send(words: Counter[str]) -> Iterator[Parcel]:
    parts: list[dict[str, int]] = [{} for _ in range(ADDING.parts)]
    for word, times in words.items():
        parts[zlib.crc32(word.encode()) % ADDING.parts][word] = times
    return (Parcel(ADDING.stage, number, "words", part) for number, part in enumerate(parts) if part)


def _total(group: Group) -> Counter[str]:
    total: Counter[str] = Counter()
    for words in group["words"]:
        total.update(words)
    return total


def add_up(group: Group) -> Iterator[Parcel]:
    common = heapq.nlargest(_MOST_WORDS // ADDING.parts, _total(group).items(), key=lambda item: item[::-1])
    yield report("words", dict(common))


def learn(options: VocabOptions, base: bytes | None, output: OutputFolder, group: Group) -> Iterator[str]:
    """`base` is the definition of the tokenizer to extend."""
    if output.is_published():  # The runner is trying again after all went well.
        output.discard()
        return
    if not (words := _total(group)):
        raise InputError("The corpus is empty: it has no words. Check --input and --text-field.")
    stats = Tally.merge(group["tally"]).as_stats()
    if base:
        original = Tokenizer(base, output.path)
        tokenizer = extend(original, words, options.wanted)
        stats |= extension_stats(original, tokenizer, words)
    else:
        tokenizer = learn_tokenizer(words, options.wanted, options.cased)
    write_vocabulary(output, tokenizer, stats)
    yield output.path
