"""JSON rows with a list of words and spans that count words: GENIA's JSON Lines, GLiNER's and SpERT's."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.numbered_rows import PlacedRows, as_row, has_list_of
from maskmill.annotations.options import AnnotationOptions
from maskmill.text.splitting import join_words

_WORD_KEYS = ("tokens", "tokenized_text", "words")
_SPAN_KEYS = ("entity_mentions", "ner", "entities", "spans")
_USUAL_KEYS = {"entity_type": "label", "type": "label"}


class _Span(Struct):
    start: int
    end: int
    label: str
    text: str | None = None


class _Sentence(NamedTuple):
    place: str
    words: list[str]
    spans: list[_Span]
    document: Any
    has_triples: bool


def _span_key(row: Any) -> str | None:
    # Beside a raw text, the last two keys have offsets in characters.
    keys = _SPAN_KEYS[:2] if isinstance(row, dict) and "text" in row else _SPAN_KEYS
    return next((key for key in keys if has_list_of(row, key, list | dict)), None)


def recognizes(row: Any) -> bool:
    return any(has_list_of(row, key, str) for key in _WORD_KEYS) and bool(_span_key(row))


def _with_usual_keys(span: Any) -> Any:
    if isinstance(span, list):
        return dict(zip(("start", "end", "label"), span, strict=False))
    return (
        {_USUAL_KEYS.get(key, key): value for key, value in span.items()} if isinstance(span, dict) else span
    )


def _sentence(line: int, place: str, value: Any) -> _Sentence:
    row = as_row(value, dict, line)
    words = as_row(next((row[key] for key in _WORD_KEYS if key in row), None), list[str], line)
    given = row.get(_span_key(row), [])
    spans = as_row(list(map(_with_usual_keys, given)), list[_Span], line)
    return _Sentence(place, words, spans, row.get("doc_id"), has_list_of(row, "ner", list))


def _has_inclusive_ends(sentences: Sequence[_Sentence]) -> bool:
    """A span of one word, or one at a sentence's end, tells. If none does, GLiNER's triples are inclusive."""
    pairs = [(span, sentence) for sentence in sentences for span in sentence.spans]
    for_inclusive = sum(span.start == span.end for span, _ in pairs)
    for_exclusive = sum(span.end == len(sentence.words) for span, sentence in pairs)
    for span, sentence in pairs:
        if span.text:
            for_inclusive += span.text.split() == sentence.words[span.start : span.end + 1]
            for_exclusive += span.text.split() == sentence.words[span.start : span.end]
    if for_inclusive == for_exclusive:
        return any(sentence.has_triples for sentence in sentences)
    return for_inclusive > for_exclusive


def _marked(sentence: _Sentence, has_inclusive_ends: bool) -> MarkedText:
    text, starts, ends = join_words(sentence.words)
    marks = []
    for span in sentence.spans:
        last_word = span.end if has_inclusive_ends else span.end - 1
        if 0 <= span.start <= last_word < len(ends):
            marks.append(Mark(span.label, starts[span.start], ends[last_word], span.text))
        else:  # It is then counted as outside the text.
            marks.append(Mark(span.label, len(text), len(text) + 1))
    return MarkedText(sentence.place, text, marks, words=sentence.words, document=sentence.document)


def read(path: str, rows: PlacedRows, options: AnnotationOptions) -> AnnotatedFile:
    sentences = [_sentence(*row) for row in rows]
    is_inclusive = _has_inclusive_ends(sentences)
    form = f"JSON with spans of words, {'inclusive' if is_inclusive else 'exclusive'} of their ends"
    return from_offsets(path, form, (_marked(sentence, is_inclusive) for sentence in sentences), options)
