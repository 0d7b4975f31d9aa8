"""Labelling raw documents with a term list, a teacher or both: the work of `maskmill-data label`."""

import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.annotators.recognizer import Recognizer
from maskmill.annotators.terms import TermAnnotator
from maskmill.corpus.document import Document
from maskmill.labelling.corpus import LabelCounts
from maskmill.labelling.records import LabelledText, encode_records, sentence_texts
from maskmill.labelling.teacher_alignment import open_entities_with_begin, teacher_probabilities
from maskmill.tagging.settings import Crossings, rename_crossings
from maskmill.terms.term_list import TermList, without_bounds_inside
from maskmill.text.sentences import DEFAULT_RULES
from maskmill.tokenizer.tokenizer import Tokenizer
from maskmill.words.spans import SpanArray
from maskmill.words.subwords import PUBLIC
from maskmill.words.tag_ids import is_inside
from maskmill.words.tokenization import TokenizedText, tokenize

LONGEST_RECORD = 126  # Tokens: 128 with [CLS] and [SEP].
VALIDATION_ONE_IN = 50  # Sentences.


class LabelledBatch(NamedTuple):
    records: dict[str, list[bytes]]  # For "train" and for "validation".
    counts: LabelCounts
    token_bits: int  # As in `LabelledManifest`.


class Labeller:
    """Turns documents into records for a student with this tokenizer."""

    def __init__(self, tokenizer: Tokenizer, terms: TermList | None, teacher: Recognizer | None) -> None:
        self._tokenizer = tokenizer
        self._terms = TermAnnotator(terms, tokenizer) if terms else None
        self._teacher = teacher
        self._rules = DEFAULT_RULES
        self.crossings: Crossings = {}
        if teacher and (settings := teacher.predictor.settings).units not in PUBLIC:
            self._rules = settings.sentence_rules
            self.crossings = rename_crossings(settings.crossings, teacher.renaming)
        self.term_types = terms.types if terms else []
        self.teacher_types = teacher.tagger_types if teacher else []
        self.types = sorted({*self.term_types, *self.teacher_types})

    def label(self, documents: Sequence[Document]) -> LabelledBatch:
        """Return a record for each sentence. It doesn't depend on the other documents of the batch."""
        passages = [[Passage(document.text)] for document in documents]
        text = tokenize(passages, self._tokenizer, "words", self._rules)
        text = _truncate_long_words(text)
        term_matches = self._match_terms(text)
        text = without_bounds_inside(term_matches, text)
        probabilities = None
        best_labels = np.zeros(text.word_count, np.int64)
        if self._teacher:
            probabilities = teacher_probabilities(self._teacher, text, self.types)
            best_labels = probabilities.argmax(axis=1)

        text = _cut_long_sentences(text, _continues_entity(best_labels, term_matches))
        # Only an entity that is too long for a record is ever cut.
        record_of_match = np.searchsorted(text.sentence_bounds, term_matches.start, side="right")
        term_matches = term_matches[term_matches.end <= text.sentence_bounds[record_of_match]]
        if probabilities is not None:
            probabilities = open_entities_with_begin(probabilities, text.sentence_bounds)

        sentence_starts = text.char_start[text.sentence_bounds[:-1]]
        owners = np.searchsorted(text.passage_starts, sentence_starts, side="right") - 1
        document_ids = [documents[owner].id for owner in owners.tolist()]
        labelled = LabelledText(text, probabilities, term_matches)
        records = encode_records(labelled, document_ids)
        by_split: dict[str, list[bytes]] = {"train": [], "validation": []}
        for sentence, record in zip(sentence_texts(text), records, strict=True):
            by_split[_split_of(sentence)].append(record)

        counts = LabelCounts(
            documents=len(documents),
            sentences=len(records),
            words=text.word_count,
            tokens=len(text.token_ids),
            entities=len(labelled.merged_spans(self.types)),
            term_matches=len(term_matches),
            longest_tokens=int(np.diff(text.first_token[text.sentence_bounds]).max(initial=0)),
            longest_words=int(np.diff(text.sentence_bounds).max(initial=0)),
        )
        token_bits = np.packbits(np.bincount(text.token_ids) > 0, bitorder="little")
        return LabelledBatch(by_split, counts, int.from_bytes(token_bits.tobytes(), "little"))

    def _match_terms(self, text: TokenizedText) -> SpanArray:
        """Return the term matches, with their types numbered as in `self.types`."""
        matches = self._terms.match(text) if self._terms else SpanArray.from_rows([])
        return matches.renumbered(self.term_types, self.types)


def _split_of(sentence: str) -> str:
    """Choose the split by a hash of the text, so that it is repeatable and duplicates stay on one side."""
    is_held_out = zlib.crc32(sentence.encode(errors="replace")) % VALIDATION_ONE_IN == 0
    return "validation" if is_held_out else "train"


def _truncate_long_words(text: TokenizedText) -> TokenizedText:
    """Return the text with each word, such as a DNA sequence, cut to the tokens that fit a record."""
    token_counts = np.diff(text.first_token)
    position_in_word = np.arange(len(text.token_ids)) - np.repeat(text.first_token[:-1], token_counts)
    token_ids = text.token_ids[position_in_word < LONGEST_RECORD]
    first_token = np.append(0, np.cumsum(np.minimum(token_counts, LONGEST_RECORD)))
    return replace(text, token_ids=token_ids, first_token=first_token)


def _continues_entity(best_labels: np.ndarray, term_matches: SpanArray) -> np.ndarray:
    """Return for each word whether it has an I- label, or is in a term match and not its first word."""
    continues = is_inside(best_labels)
    continues[term_matches.inner_words()] = True
    return continues


def _cut_long_sentences(text: TokenizedText, continues_entity: np.ndarray) -> TokenizedText:
    """Return the text with every sentence that is too long for a record cut into even parts."""
    bounds = text.sentence_bounds
    first_token = text.first_token
    cuts = []
    for sentence in np.flatnonzero(np.diff(first_token[bounds]) > LONGEST_RECORD):
        first, end = bounds[sentence : sentence + 2]
        while (tokens_left := first_token[end] - first_token[first]) > LONGEST_RECORD:
            # (words,): those that could start the next part
            limit = np.searchsorted(first_token, first_token[first] + LONGEST_RECORD, side="right")
            candidates = np.arange(first + 1, limit)
            if not continues_entity[candidates].all():
                candidates = candidates[~continues_entity[candidates]]
            even_length = tokens_left / np.ceil(tokens_left / LONGEST_RECORD)
            lengths = first_token[candidates] - first_token[first]
            first = candidates[np.abs(lengths - even_length).argmin()]
            cuts.append(first)
    return replace(text, sentence_bounds=np.union1d(bounds, np.array(cuts, bounds.dtype)))
