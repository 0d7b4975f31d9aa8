"""A corpus from `maskmill-data label` as a source. It is streamed with tf.data."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import tensorflow as tf

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.dataset.manifest import TOKENIZER
from maskmill.labelling.corpus import LabelledCorpus
from maskmill.labelling.records import LabelledText, decode_records
from maskmill.tagging.windows import SPECIAL_TOKENS
from maskmill.tokenizer.tokenizer import Tokenizer
from trainer.ner.data.examples import Examples
from trainer.ner.data.sources.base import Source, Student
from trainer.ner.data.supervision import Supervision, miss_rates_of
from trainer.training.feeding import without_autotuning

_SHARDS_AT_ONCE = 16
_SHUFFLE_BUFFER = 20_000  # Records.


def _check_corpus(corpus: LabelledCorpus, tokenizer: Tokenizer) -> None:
    if corpus.folder.startswith("s3://"):
        raise InputError(f"TensorFlow can't read {corpus.folder}. Copy it to a local folder or to gs://.")
    theirs = Tokenizer(storage.read_bytes(storage.join(corpus.folder, TOKENIZER)), corpus.folder)
    if theirs.pieces != tokenizer.pieces:
        raise InputError(
            f"{corpus.folder} was labelled for another tokenizer than that of --model. Run `maskmill-data "
            "label` again, with that model as --tokenizer."
        )
    corpus.check_shard_sizes()


class LabelledSource(Source):
    is_streamed = True

    def __init__(self, corpus: LabelledCorpus, student: Student, seed: int) -> None:
        settings = student.model.settings
        _check_corpus(corpus, student.model.tokenizer)
        self._corpus = corpus
        self._student = student
        self._seed = seed
        self._types = settings.types

        stats = corpus.manifest.stats
        self.size = corpus.manifest.records("train")
        self.longest_window = min(stats.longest_tokens + SPECIAL_TOKENS, settings.max_length)
        self.most_words = stats.longest_words
        self.token_ids = np.array(corpus.manifest.token_ids)

    def _records(self) -> tf.data.Dataset:
        """Returns the endless series of serialized records."""
        paths = [
            storage.join(self._corpus.folder, shard.path) for shard in self._corpus.manifest.shards("train")
        ]
        shards = tf.data.Dataset.from_tensor_slices(paths).shuffle(len(paths), self._seed)
        records = shards.interleave(tf.data.TFRecordDataset, _SHARDS_AT_ONCE)
        return without_autotuning(records.shuffle(_SHUFFLE_BUFFER, self._seed).repeat())

    def draws(self, count: int, first_draw: int) -> Iterator[list[Examples]]:
        try:
            for records in self._records().skip(first_draw * count).batch(count).as_numpy_iterator():
                labelled = decode_records(records.tolist(), self._corpus.manifest)
                yield [self._student.examples(self._supervision(labelled))]
        except tf.errors.DataLossError:
            raise InputError(
                f"A shard of {self._corpus.folder} is damaged. `maskmill-data verify` tells which."
            ) from None

    def _supervision(self, labelled: LabelledText) -> Supervision:
        manifest = self._corpus.manifest
        text, probabilities, matches = labelled
        matches = matches.renumbered(manifest.types, self._types)
        miss_rates = miss_rates_of(self._types, complete=manifest.teacher_types, partial=manifest.term_types)
        supervision = Supervision(text, matches, np.tile(miss_rates, (text.word_count, 1)))
        if probabilities is None:
            return supervision
        if not miss_rates.any():
            return replace(supervision, teacher=probabilities)

        # The teacher's O may be of a type that it doesn't know, so only its best entities are used.
        spans = labelled.merged_spans(manifest.types).renumbered(manifest.types, self._types)
        return replace(supervision, spans=spans)
