"""A corpus from `maskmill-data label` as a source. It is streamed with tf.data."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice, pairwise
from operator import itemgetter
from typing import Self

import numpy as np

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Passage
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.dataset.manifest import TOKENIZER
from maskmill.labelling.corpus import LabelledCorpus, is_labelled_corpus
from maskmill.labelling.records import LabelledText, decode_passages, decode_records, decode_sentences
from maskmill.tagging.windows import SPECIAL_TOKENS
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.ner.data.examples import Examples, Student
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.rare_tokens import count_documents
from trainer.ner.data.seen_text import Hashes, SeenText, sentence_hashes
from trainer.ner.data.sources.base import ExampleStream, Source
from trainer.ner.data.supervision import Supervision

_SHARDS_AT_ONCE = 16
_RECORDS_AT_ONCE = 4096
_SHUFFLE_BUFFER = 20_000  # Records.
_MOST_VALIDATION_SENTENCES = 2000


@dataclass(frozen=True)
class LabelledSource(Source):
    corpus: LabelledCorpus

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
        by_teacher = frozenset(corpus.manifest.teacher_types)
        by_terms = frozenset(corpus.manifest.term_types) - by_teacher
        return cls(path, Provenance(by_teacher, by_terms, by_people=False), None, corpus)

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
        records = self.corpus.records("train")
        while batch := list(islice(records, _RECORDS_AT_ONCE)):
            sentences, document_ids, _, _ = decode_sentences(batch)
            for _, document in groupby(zip(document_ids, sentences, strict=True), itemgetter(0)):
                yield "\n\n".join(sentence for _, sentence in document)

    def validation_passages(self) -> list[Passage]:
        records = list(islice(self.corpus.records("validation"), _MOST_VALIDATION_SENTENCES))
        return decode_passages(records, self.corpus.manifest)


class _StreamedRecords(ExampleStream):
    is_in_memory = False

    def __init__(self, source: LabelledSource, student: Student, seed: int) -> None:
        self._source = source
        self._manifest = source.corpus.manifest
        self._student = student
        self._seed = seed

        stats = self._manifest.stats
        self.size = self._manifest.records("train")
        self.longest_window = min(stats.longest_tokens + SPECIAL_TOKENS, student.model.settings.max_length)
        self.most_words = stats.longest_words
        self.document_counts = np.zeros(len(student.model.tokenizer.pieces), np.int64)
        self.seen = SeenText(corpus_sentences=Hashes(self._survey("train")))
        deque(self._survey("validation"), 0)

    def _survey(self, split: str) -> Iterator[int]:
        """Adds a split's documents to `document_counts`. Yields the hash of each of its sentences."""
        marks_documents = self._manifest.stats.documents > 1
        counted = np.zeros(0, np.int64)  # The tokens of the last document, which the next batch may continue.
        last_id = None
        records = self._source.corpus.records(split)
        while batch := list(islice(records, _RECORDS_AT_ONCE)):
            texts, ids, token_ids, lengths = decode_sentences(batch)
            keys = [last_id, *(ids if marks_documents else texts)]
            documents = np.cumsum([0, *(key != before for before, key in pairwise(keys))])
            documents = documents.repeat([len(counted), *lengths])
            token_ids = np.concatenate([counted, token_ids])
            self.document_counts += count_documents(token_ids, documents, len(self.document_counts))
            self.document_counts[counted] -= 1
            counted = np.unique(token_ids[documents == documents[-1]])
            last_id = keys[-1]
            yield from chain.from_iterable(map(sentence_hashes, texts))

    def draws(self, count: int, first_draw: int) -> Iterator[list[Examples]]:
        import tensorflow as tf

        from trainer.training.feeding import without_autotuning

        folder = self._source.path
        paths = [storage.join(folder, shard.path) for shard in self._manifest.shards("train")]
        shards = tf.data.Dataset.from_tensor_slices(paths).shuffle(len(paths), self._seed)
        records = shards.interleave(tf.data.TFRecordDataset, _SHARDS_AT_ONCE)
        records = without_autotuning(records.shuffle(_SHUFFLE_BUFFER, self._seed).repeat())
        try:
            for drawn in records.skip(first_draw * count).batch(count).as_numpy_iterator():
                labelled = decode_records(drawn.tolist(), self._manifest)
                yield [self._student.examples(self._supervision(labelled))]
        except tf.errors.DataLossError:
            raise InputError(f"A shard of {folder} is damaged. `maskmill-data verify` tells which.") from None

    def _supervision(self, labelled: LabelledText) -> Supervision:
        stored_types = self._manifest.types
        types = self._student.model.settings.types
        text, probabilities, matches = labelled
        miss_rates = self._source.provenance.miss_rates(types)
        by_word = np.tile(miss_rates, (text.word_count, 1))
        supervision = Supervision(text, matches.renumbered(stored_types, types), by_word)
        if probabilities is None:
            return supervision
        if not miss_rates.any():
            return replace(supervision, teacher=probabilities)

        # The teacher's O may be of a type that it doesn't know, so only its best entities are used.
        return replace(supervision, spans=labelled.merged_spans(stored_types).renumbered(stored_types, types))
