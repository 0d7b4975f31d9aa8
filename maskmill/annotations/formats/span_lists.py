"""JSON rows with a text and a list of spans: doccano's, Prodigy's, spaCy's, and any others of that shape."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from maskmill.annotations.formats import span_rows, word_offsets
from maskmill.annotations.marks import MarkedFile, MarkedText, cuts_a_word, is_misquoted
from maskmill.annotations.numbered_rows import PlacedRows, as_row
from maskmill.annotations.offset_units import with_exclusive_ends
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.provenance import PEOPLES_FIELDS, UNNAMED_MODEL, with_provenance
from maskmill.annotations.shapes.choosing import (
    PRODIGY_ANSWERS,
    choose_spans_fields,
    choose_text_field,
    text_candidates,
)
from maskmill.annotations.shapes.rows import TEXT_NAME, Row, document_rows
from maskmill.base.errors import InputError
from maskmill.corpus.problems import BadRow

MIXED_FORMATS = "this row is in another format than the rows before it. Give a file for each format"

_TOOLS = {
    ("text", "label"): "doccano",
    ("text", "entities"): "doccano",
    ("text", "spans"): "Prodigy",
    ("0", "1.entities"): "spaCy",
}
_SAMPLED_ROWS = 200
_WORD_FIELDS = ("tokens", "tokenized_text", "words")
_FIELDS_THAT_COUNT_WORDS = ("entity_mentions", "ner")
_ID_FIELDS = ("id", "doc_id", "document_id")
_MODELS_FIELD = re.compile(r"(?i)predict|suggest")
_TAGGERS_KEYS = {"type", "text", "start", "end", "score"}


def _first(row: Row, names: Iterable[str]) -> Any:
    return next((row.fields[name] for name in names if name in row.fields), None)


def _spans_field(row: Row, names: Sequence[str]) -> str:
    return next((name for name in names if name in row.fields or name in row.span_lists), names[0])


def _words(row: Row) -> list[str]:
    """Returns the row's list of words, if it has one. Prodigy's tokens are objects."""
    words = _first(row, _WORD_FIELDS)
    return words if words and isinstance(words, list) and isinstance(words[0], str) else []


def _counts_words(rows: Sequence[Row], name: str) -> bool:
    """Returns whether the offsets count the rows' lists of words, and not the characters of a text."""
    rows = list(filter(_words, rows))
    strings = text_candidates(rows)
    if not strings:
        return bool(rows)
    text_field = next(filter(TEXT_NAME.fullmatch, strings), "")
    pairs = [(row, mark) for row in rows[:_SAMPLED_ROWS] for mark in row.marks(name, row.text(text_field))]
    if 2 * sum(mark.end > len(_words(row)) for row, mark in pairs) >= len(pairs) > 0:
        return False
    if name in _FIELDS_THAT_COUNT_WORDS or not text_field:
        return True
    texts = [(row.text(text_field), mark) for row, mark in pairs]
    return 2 * sum(is_misquoted(*pair) or cuts_a_word(*pair) for pair in texts) > len(texts)


def _of_words(rows: Sequence[Row], names: Sequence[str]) -> MarkedFile:
    sentences = [
        MarkedText(
            row.place,
            "",
            row.marks(_spans_field(row, names), ""),
            words=as_row(_first(row, _WORD_FIELDS), list[str], row.line),
            document=row.fields.get("doc_id"),
        )
        for row in rows
    ]
    is_inclusive = word_offsets.has_inclusive_ends(sentences)
    if is_inclusive is None:
        is_inclusive = names == ["ner"]  # GLiNER's are.
    form = f"JSON with spans of words, {'inclusive' if is_inclusive else 'exclusive'} of their ends"
    return MarkedFile(form, [word_offsets.in_characters(sentence, is_inclusive) for sentence in sentences])


def _of_characters(rows: Sequence[Row], names: Sequence[str], text_field: str) -> MarkedFile:
    texts = []
    for row in rows:
        text = row.fields.get(text_field)
        if not isinstance(text, str):
            raise BadRow(row.line, f"the row has no text in `{text_field}`. Fix it")
        marks = row.marks(_spans_field(row, names), text)
        is_from_browser = "spans_checksum" in row.fields and "rank" in row.fields  # A task for doccano.
        texts.append(MarkedText(row.place, text, marks, id=_first(row, _ID_FIELDS), in_utf16=is_from_browser))
    form = _TOOLS.get((text_field, names[0]), f"JSON, with the text in {text_field} and spans in {names[0]}")
    return MarkedFile(form, texts)


def _reason_to_leave_out(row: Row, text: MarkedText, has_answers: bool) -> str | None:
    """Prodigy's rows have an `answer`, and Argilla's a `status`."""
    if has_answers and (answer := row.fields.get("answer")) != "accept":
        return "rejected" if answer else "unlabelled"
    if row.fields.get("status") == "discarded":
        return "rejected"
    return "unlabelled" if row.fields.get("status") == "pending" and not text.marks else None


def _is_from_a_model(rows: Sequence[Row], name: str) -> bool:
    """Whether a list's name says so, or its spans have scores as a tagger of maskmill gives them."""
    items = (item for row in rows for items in row.span_lists.get(name, ()) for item in items[:1])
    has_scores = any(isinstance(item, dict) and item.keys() >= _TAGGERS_KEYS for item in items)
    return has_scores or bool(_MODELS_FIELD.search(name))


def _with_states(rows: Sequence[Row], texts: Sequence[MarkedText], name: str) -> list[MarkedText]:
    """Adds who labelled each text. Prodigy's accepted rows for one input, one for each pass, are merged."""
    has_answers = any(row.fields.get("answer") in PRODIGY_ANSWERS for row in rows)
    default_mark = {"labelled_by": UNNAMED_MODEL} if _is_from_a_model(rows, name) else {}
    kept: list[MarkedText] = []
    position_by_input: dict[tuple[str, str], int] = {}
    for row, text in zip(rows, texts, strict=True):
        is_accepted = has_answers or name in PEOPLES_FIELDS or name.startswith("responses.")
        text = with_provenance(text, default_mark | row.fields, is_accepted)
        text = text._replace(dropped=_reason_to_leave_out(row, text, has_answers))
        if row.fields.get("_input_hash") is not None and not text.dropped:
            position = position_by_input.setdefault((str(row.fields["_input_hash"]), text.text), len(kept))
            if position < len(kept):
                kept[position] = kept[position]._replace(marks=[*kept[position].marks, *text.marks])
                continue
        kept.append(text)
    return kept


def read(path: str, values: PlacedRows, options: AnnotationOptions) -> MarkedFile:
    rows = list(document_rows(values))
    names = choose_spans_fields(path, rows, options.spans_field)
    if not names and span_rows.recognizes(rows):
        return span_rows.read(path, rows, options)
    if not names:
        raise InputError(
            f"{path} is JSON, but no row has entities in a known form. Give each row the lists `tokens` and "
            '`ner_tags`, or a text and its spans, as in {"text": "Ann left.", "label": [[0, 3, "PER"]]}.'
        )
    if len(names) > 1 and "spans" in names:  # Only Prodigy's rows would have answers.
        raise BadRow(next(row.line for row in rows if names[1] in row.span_lists), MIXED_FORMATS)

    if _counts_words(rows, names[0]):
        form, texts = _of_words(rows, names)
        return MarkedFile(form, _with_states(rows, texts, names[0]))
    text_field = choose_text_field(
        path, rows, options.text_field, lambda row, name: row.marks(_spans_field(row, names), row.text(name))
    )
    if text_field is None:
        raise InputError(
            f"{path} has spans, but not their text. Add it to each row as `text`. What `maskmill-data tag` "
            "writes has none, but what `maskmill-train ner-tag` writes does."
        )
    form, texts = _of_characters(rows, names, text_field)
    return MarkedFile(form, with_exclusive_ends(_with_states(rows, texts, names[0])))
