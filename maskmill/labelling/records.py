"""Labelled sentences to and from serialized `tf.train.Example`s. docs/labelled-corpus.md has the schema."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maskmill.annotations.passage import Passage
from maskmill.annotations.tags import Span, iob2_labels
from maskmill.annotators.base import merge
from maskmill.dataset import protobuf
from maskmill.labelling.corpus import LabelledManifest
from maskmill.text.sentences import SentenceRules
from maskmill.words.breaks import find_layout
from maskmill.words.spans import SpanArray
from maskmill.words.tag_ids import read_spans
from maskmill.words.tokenization import TokenizedText

_PERMILLE = 1000
_WITHIN_RECORDS = SentenceRules(inner_breaks=("line", "paragraph"))


class LabelledText(NamedTuple):
    """Sentences with their labels. Both kinds of label refer to the types of the corpus's manifest."""

    text: TokenizedText
    probabilities: np.ndarray | None  # (words, labels): the teacher's, if there is one
    term_matches: SpanArray

    def merged_spans(self, types: Sequence[str]) -> SpanArray:
        """Return the entities that the teacher's likeliest tags spell, merged with the term matches."""
        if self.probabilities is None:
            return self.term_matches
        best = read_spans(self.probabilities.argmax(1), self.text.sentence_bounds, iob2_labels(types))
        return merge(best, self.term_matches)


def sentence_texts(text: TokenizedText) -> list[str]:
    """Return each sentence, from the start of its first word to the end of its last."""
    starts = text.char_start[text.sentence_bounds[:-1]].tolist()
    ends = text.char_end[text.sentence_bounds[1:] - 1].tolist()
    return [text.text[start:end] for start, end in zip(starts, ends, strict=True)]


def _for_each_item(values: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """Repeat each record's value for each of its items, such as words, which `bounds` delimits."""
    return np.repeat(values[: len(bounds) - 1], np.diff(bounds))


def encode_records(labelled: LabelledText, document_ids: Sequence[str]) -> list[bytes]:
    """Return a record for each sentence. `document_ids` has the id of each sentence's document."""
    text, probabilities, term_matches = labelled
    word_bounds = text.sentence_bounds
    token_bounds = text.first_token[word_bounds]
    # (words,): where each word's sentence starts, from which a record counts
    word_offset = _for_each_item(word_bounds, word_bounds)
    token_offset = text.first_token[word_offset]
    char_offset = text.char_start[word_offset]

    # Only the entity labels with some probability are stored. "O" has the rest.
    permille = np.zeros((0, 1)) if probabilities is None else np.rint(probabilities * _PERMILLE)
    permille[:, 0] = 0
    words, labels = np.nonzero(permille)
    teacher = np.stack([words - word_offset[words], labels, permille[words, labels]], axis=1)
    first = term_matches.start
    matches = np.stack([first, term_matches.end, term_matches.type], axis=1)
    matches[:, :2] -= word_offset[first, None]

    integers = {
        "token_ids": (text.token_ids, token_bounds),
        "first_token": (text.first_token[:-1] - token_offset, word_bounds),
        "char_start": (text.char_start - char_offset, word_bounds),
        "char_end": (text.char_end - char_offset, word_bounds),
        "teacher": (teacher.ravel(), 3 * np.searchsorted(words, word_bounds)),
        "term_matches": (matches.ravel(), 3 * np.searchsorted(first, word_bounds)),
    }
    columns = []
    for name, strings in {"text": sentence_texts(text), "document": document_ids}.items():
        encoded = (string.encode(errors="replace") for string in strings)
        columns.append([protobuf.serialize_feature(name, protobuf.BYTES_LIST, item) for item in encoded])
    for name, (values, bounds) in integers.items():
        packed = protobuf.encode_varints(values, bounds)
        columns.append([protobuf.serialize_feature(name, protobuf.INT64_LIST, item) for item in packed])
    return [protobuf.serialize_example(features) for features in zip(*columns, strict=True)]


def decode_records(records: Sequence[bytes], manifest: LabelledManifest) -> LabelledText:
    """Return the records end to end. Each is one sentence, one passage and one document of the text."""
    packed = protobuf.parse_examples(records)
    text = _decode_text(packed)

    values, bounds = protobuf.decode_varints(packed[b"term_matches"])
    first, end, type_index = values.reshape(-1, 3).T
    word_offset = _for_each_item(text.sentence_bounds, bounds // 3)
    term_matches = SpanArray(type_index, first + word_offset, end + word_offset)
    if not manifest.teacher_types:
        return LabelledText(text, None, term_matches)

    values, bounds = protobuf.decode_varints(packed[b"teacher"])
    words, labels, permille = values.reshape(-1, 3).T
    words = words + _for_each_item(text.sentence_bounds, bounds // 3)
    probabilities = np.zeros((text.word_count, len(manifest.labels)), np.float32)
    probabilities[words, labels] = permille
    probabilities[:, 0] = np.maximum(_PERMILLE - probabilities.sum(axis=1), 0)
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    return LabelledText(text, probabilities, term_matches)


class StoredSentences(NamedTuple):
    texts: list[str]
    document_ids: list[bytes]
    token_ids: np.ndarray  # Of all the sentences, end to end.
    lengths: np.ndarray  # In tokens.


def decode_sentences(records: Sequence[bytes]) -> StoredSentences:
    """Return each record's text, document and tokens, without its labels."""
    packed = protobuf.parse_examples(records)
    token_ids, bounds = protobuf.decode_varints(packed[b"token_ids"])
    texts = [text.decode() for text in packed[b"text"]]
    return StoredSentences(texts, packed[b"document"], token_ids, np.diff(bounds))


def decode_passages(records: Sequence[bytes], manifest: LabelledManifest) -> list[Passage]:
    """Return each record's sentence with the teacher's entities, and the term matches that overlap none."""
    if not records:
        return []
    labelled = decode_records(records, manifest)
    text = labelled.text
    merged = labelled.merged_spans(manifest.types)
    spans = merged[merged.type < len(manifest.types)].to_spans(manifest.types)  # Those of one type.

    spans_by_sentence: list[list[Span]] = [[] for _ in records]
    for type, first, end in spans:
        sentence = np.searchsorted(text.sentence_bounds, first, side="right") - 1
        offset = text.passage_starts[sentence]
        in_characters = Span(type, int(text.char_start[first] - offset), int(text.char_end[end - 1] - offset))
        spans_by_sentence[sentence].append(in_characters)
    return list(map(Passage, sentence_texts(text), spans_by_sentence))


def _decode_text(packed: dict[bytes, list[bytes]]) -> TokenizedText:
    sentences = [sentence.decode() for sentence in packed[b"text"]]
    joined = "".join(sentences)
    passage_starts = np.cumsum([0, *map(len, sentences)])

    token_ids, token_bounds = protobuf.decode_varints(packed[b"token_ids"])
    first_token, word_bounds = protobuf.decode_varints(packed[b"first_token"])
    first_token += _for_each_item(token_bounds, word_bounds)
    char_offset = _for_each_item(passage_starts, word_bounds)
    char_start = protobuf.decode_varints(packed[b"char_start"])[0] + char_offset
    char_end = protobuf.decode_varints(packed[b"char_end"])[0] + char_offset

    vocabulary: dict[str, int] = {}
    offsets = zip(char_start.tolist(), char_end.tolist(), strict=True)
    word_ids = [vocabulary.setdefault(joined[start:end], len(vocabulary)) for start, end in offsets]
    return TokenizedText(
        text=joined,
        token_ids=token_ids.astype(np.int32),
        first_token=np.append(first_token, len(token_ids)),
        char_start=char_start,
        char_end=char_end,
        vocabulary=list(vocabulary),
        word_ids=np.array(word_ids, np.int64),
        passage_starts=passage_starts,
        sentence_bounds=word_bounds,
        document_bounds=word_bounds,
        breaks=find_layout(sentences, _WITHIN_RECORDS).break_words(char_start),
    )
