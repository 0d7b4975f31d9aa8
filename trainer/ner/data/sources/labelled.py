"""A corpus from `maskmill-data label` as a source. It is streamed with tf.data."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from typing import Self

import numpy as np

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Documents, Passage
from maskmill.annotations.renaming import Renaming
from maskmill.annotations.tags import iob2_labels
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.dataset.manifest import TOKENIZER
from maskmill.labelling.corpus import LabelledCorpus, is_labelled_corpus
from maskmill.labelling.records import LabelledText, decode_passages, decode_records, decode_sentences
from maskmill.labelling.teacher_alignment import as_iob2_marginals
from maskmill.tagging.settings import Crossings, rename_crossings
from maskmill.tagging.windows import SPECIAL_TOKENS
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.ner.data.dev_text import Sentences
from trainer.ner.data.examples import Examples, Student
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.rare_tokens import count_documents
from trainer.ner.data.seen_text import Hashes, SeenText, sentence_hashes
from trainer.ner.data.sources.base import ExampleStream, Source
from trainer.ner.data.supervision import Supervision

_SHARDS_AT_ONCE = 16
_SLOTS = 1 << 24
_RECORDS_AT_ONCE = 4096
_SHUFFLE_BUFFER = 20_000  # Records.
_MOST_VALIDATION_SENTENCES = 2000


@dataclass(frozen=True)
class LabelledSource(Source):
    corpus: LabelledCorpus
    renaming: Renaming
    left_out: frozenset[bytes] = frozenset()  # The records that hold dev text.

    is_tagged_by_word = True

    @classmethod
    def read(cls, path: str, is_partial: bool, options: AnnotationOptions) -> Self | None:
        if not is_labelled_corpus(path):
            return None
        if is_partial:
            raise InputError(
                f"{path} is a labelled corpus, which says itself what is partial. Give it as --train."
            )
        if path.startswith("s3://"):
            raise InputError(f"TensorFlow can't read {path}. Copy it to a local folder or to gs://.")
        corpus = LabelledCorpus.open(path)
        if not corpus.manifest.records("train"):
            raise InputError(f"{path} has no sentences to train on. Label more text.")
        corpus.check_shard_sizes()
        by_teacher = frozenset(options.renaming.types(corpus.manifest.teacher_types))
        by_terms = frozenset(options.renaming.types(corpus.manifest.term_types)) - by_teacher
        return cls(path, Provenance(by_teacher, by_terms, by_people=False), None, corpus, options.renaming)

    def batches(self, split: str) -> Iterator[list[bytes]]:
        """Yields the records of a split in stored order, but for those that are left out."""
        records = (record for record in self.corpus.records(split) if record not in self.left_out)
        while batch := list(islice(records, _RECORDS_AT_ONCE)):
            yield batch

    def without(self, dev: Sentences) -> Self | None:
        in_dev = []
        for batch in self.batches("train") if dev else ():
            for record, text in zip(batch, decode_sentences(batch).texts, strict=True):
                if not dev.isdisjoint(sentence_hashes(text)):
                    in_dev.append(record)
        if len(in_dev) == self.corpus.manifest.records("train"):
            return None
        if in_dev:
            log.info(
                f"{len(in_dev):,} sentences of {self.path} are dev or test text, and are not trained on."
            )
        return replace(self, left_out=frozenset(in_dev))

    def sample(self) -> Documents:
        records = next(self.batches("train"))
        by_document = defaultdict(list)
        for id, passage in zip(decode_sentences(records).document_ids, self._passages(records), strict=True):
            by_document[id].append(passage)
        if self.corpus.manifest.stats.documents > 1:
            return list(by_document.values())
        return [[passage] for passage in chain.from_iterable(by_document.values())]

    def _passages(self, records: list[bytes]) -> list[Passage]:
        passages = decode_passages(records, self.corpus.manifest)
        return [passage._replace(spans=self.renaming.spans(passage.spans)) for passage in passages]

    def fingerprint(self) -> str:
        return self.corpus.fingerprint()

    def stream(self, student: Student, seed: int) -> ExampleStream:
        tokenizer = Tokenizer(storage.read_bytes(storage.join(self.path, TOKENIZER)), self.path)
        if tokenizer.pieces != student.model.tokenizer.pieces:
            raise InputError(
                f"{self.path} was labelled for another tokenizer than that of --model. Run `maskmill-data "
                "label` again, with that model as --tokenizer."
            )
        return _StreamedRecords(self, student, seed)

    def texts(self) -> Iterator[str]:
        for batch in self.batches("train"):
            sentences, document_ids, _, _ = decode_sentences(batch)
            for _, document in groupby(zip(document_ids, sentences, strict=True), itemgetter(0)):
                yield "\n\n".join(sentence for _, sentence in document)

    def crossings(self) -> Crossings:
        return rename_crossings(self.corpus.manifest.crossings, self.renaming)

    def validation_passages(self) -> list[Passage]:
        return self._passages(next(self.batches("validation"), [])[:_MOST_VALIDATION_SENTENCES])


class _StreamedRecords(ExampleStream):
    is_in_memory = False

    def __init__(self, source: LabelledSource, student: Student, seed: int) -> None:
        self._source = source
        self._manifest = source.corpus.manifest
        self._student = student
        self._seed = seed

        stats = self._manifest.stats
        self.longest_window = min(stats.longest_tokens + SPECIAL_TOKENS, student.model.settings.max_length)
        self.most_words = stats.longest_words
        self._taken_slots = np.zeros(_SLOTS, bool)
        self.document_counts = np.zeros(len(student.model.tokenizer.pieces), np.int64)
        self.size, hashes = self._survey("train")
        self.seen = SeenText(corpus_sentences=hashes)
        self._survey("validation")

    def _is_first_copy(self, sentence: str) -> bool:
        """Two sentences may share a slot. Then a token seems rarer than it is, which is safe."""
        slot = zlib.crc32(sentence.encode()) % _SLOTS
        was_taken, self._taken_slots[slot] = self._taken_slots[slot], True
        return not was_taken

    def _survey(self, split: str) -> tuple[int, Hashes]:
        """Adds a split to `document_counts`. Returns its number of records, and its sentences' hashes."""
        marks_documents = self._manifest.stats.documents > 1
        records = 0
        hashes = [np.zeros(0, np.int64)]
        counted = np.zeros(0, np.int64)  # The tokens of the last document, which the next batch may continue.
        last_id = None
        for batch in self._source.batches(split):
            texts, ids, token_ids, lengths = decode_sentences(batch)
            records += len(batch)
            hashes.append(np.fromiter(chain.from_iterable(map(sentence_hashes, texts)), np.int64))

            keys = [last_id, *(ids if marks_documents else texts)]
            starts_document = [key != before for before, key in pairwise(keys)]
            is_first_copy = np.array(list(map(self._is_first_copy, texts)))
            lengths, token_ids = lengths * is_first_copy, token_ids[is_first_copy.repeat(lengths)]
            documents = np.cumsum([0, *starts_document])
            last_document = documents[-1]
            documents = documents.repeat([len(counted), *lengths])  # (tokens,)
            token_ids = np.concatenate([counted, token_ids])
            self.document_counts += count_documents(token_ids, documents, len(self.document_counts))
            self.document_counts[counted] -= 1
            counted = np.unique(token_ids[documents == last_document])
            last_id = keys[-1]
        return records, Hashes(np.concatenate(hashes))

    def draws(self, count: int, first_draw: int) -> Iterator[list[Examples]]:
        import tensorflow as tf

        from trainer.training.feeding import without_autotuning

        folder = self._source.path
        paths = [storage.join(folder, shard.path) for shard in self._manifest.shards("train")]
        shards = tf.data.Dataset.from_tensor_slices(paths).shuffle(len(paths), self._seed)
        records = shards.interleave(tf.data.TFRecordDataset, _SHARDS_AT_ONCE)
        records = without_autotuning(records.shuffle(_SHUFFLE_BUFFER, self._seed).repeat())
        shuffled = chain.from_iterable(records.batch(_RECORDS_AT_ONCE).as_numpy_iterator())
        kept = (record for record in shuffled if record not in self._source.left_out)
        series = islice(kept, first_draw * count, None)
        try:
            while True:
                labelled = decode_records(list(islice(series, count)), self._manifest)
                known = self._student.with_old_types(self._supervision(labelled))
                yield [self._student.examples(known)]
        except tf.errors.DataLossError:
            raise InputError(f"A shard of {folder} is damaged. `maskmill-data verify` tells which.") from None

    def _supervision(self, labelled: LabelledText) -> Supervision:
        stored_types = self._manifest.types
        new_names = list(map(self._source.renaming, stored_types))
        types = self._student.model.settings.types
        text, probabilities, matches = labelled
        miss_rates = self._source.provenance.miss_rates(types)
        by_word = np.tile(miss_rates, (text.word_count, 1))
        supervision = Supervision(text, matches.renumbered(new_names, types), by_word)
        if probabilities is None:
            return supervision
        if not miss_rates.any():
            labels = [self._source.renaming.tag(label) for label in iob2_labels(stored_types)]
            return replace(supervision, teacher=as_iob2_marginals(probabilities, labels, types))

        # The teacher's O may be of a type that it doesn't know, so only its best entities are used.
        return replace(supervision, spans=labelled.merged_spans(stored_types).renumbered(new_names, types))
