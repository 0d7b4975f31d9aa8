"""The steps of learning a vocabulary: counting words, adding the counts up, and learning pieces."""

import heapq
import zlib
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
from pipeline.vocab.words import WordCounter, WordCounts
from pipeline.workers.batches import BATCH_CHARACTERS
from pipeline.workers.decontaminating import cut_test_text
from pipeline.workers.parcels import Group, Parcel, report
from pipeline.workers.route import Route

ADDING = Route("Add up", 64)
_MOST_WORDS = 2_000_000  # Rarer words than the commonest this many don't sway a vocabulary.
_MOST_CHUNKS_HELD = 1_000_000


def count(
    options: VocabOptions, reading: CorpusOptions, output: OutputFolder, task: Task
) -> Iterator[Parcel]:
    tally = Tally()
    cased = options.cased or bool(options.extend)  # An extension takes its base's case later.
    counter = WordCounter(cased)
    documents = read_documents(task, reading, tally)
    if options.decontaminate:
        batches = in_batches(documents, BATCH_CHARACTERS)
        documents = (document for batch in batches for document in cut_test_text(output, batch, tally))
    for document in documents:
        tally.counts["documents"] += 1
        counter.add(document.text)
        if len(counter) > _MOST_CHUNKS_HELD:
            yield from _send(counter.counts())
            counter = WordCounter(cased)
    yield from _send(counter.counts())
    yield report("tally", tally)


def _send(words: WordCounts) -> Iterator[Parcel]:
    parts: list[WordCounts] = [{} for _ in range(ADDING.parts)]
    for word, counts in words.items():
        parts[zlib.crc32(word.encode()) % ADDING.parts][word] = counts
    return (Parcel(ADDING.stage, number, "words", part) for number, part in enumerate(parts) if part)


def _total(group: Group) -> WordCounts:
    total: WordCounts = {}
    for words in group["words"]:
        for word, (times, documents) in words.items():
            earlier_times, earlier_documents = total.get(word, (0, 0))
            total[word] = earlier_times + times, earlier_documents + documents
    return total


def add_up(group: Group) -> Iterator[Parcel]:
    total = _total(group)
    commonest = heapq.nlargest(_MOST_WORDS // ADDING.parts, total, key=lambda word: (total[word][0], word))
    yield report("words", {word: total[word] for word in commonest})


def learn(options: VocabOptions, base: bytes | None, output: OutputFolder, group: Group) -> Iterator[str]:
    """`base` is the definition of the tokenizer to extend."""
    if output.is_published():  # The runner is trying again after all went well.
        output.discard()
        return
    if not (total := _total(group)):
        raise InputError("The corpus is empty: it has no words. Check --input and --text-field.")
    words = {word: times for word, (times, _) in total.items()}
    rare = {word for word, (_, documents) in total.items() if documents < options.min_documents}
    stats = Tally.merge(group["tally"]).as_stats()
    for example in stats["skipped_examples"]:
        del example["text"]  # The folder is made to be handed on.
    if base:
        original = Tokenizer(base, output.path)
        tokenizer = extend(original, words, options.wanted, rare)
        stats |= extension_stats(original, tokenizer, words)
    else:
        tokenizer = learn_tokenizer(words, options.wanted, options.cased, rare)
    write_vocabulary(output, tokenizer, stats)
    yield output.path
