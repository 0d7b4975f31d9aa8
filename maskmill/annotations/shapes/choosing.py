"""Choosing, for a whole file, the field that lists the spans and the field that holds their text."""

from collections.abc import Callable, Iterable, Sequence
from shlex import quote

from maskmill.annotations.marks import Mark, cuts_a_word, is_outside
from maskmill.annotations.provenance import OWN_FIELDS, PEOPLES_FIELDS
from maskmill.annotations.shapes.rows import SPANS_NAME, Row
from maskmill.annotations.shapes.spans import is_plainly_a_span, named
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.corpus.problems import BadRow

PRODIGY_ANSWERS = ("accept", "reject", "ignore")

_SAMPLED_ROWS = 200
_USUAL_TEXT_FIELDS = ("text", "data")


def _ambiguity(path: str, what: str, flag: str, names: Sequence[str]) -> InputError:
    flags = " or ".join(f"`{flag} {quote(name)}`" for name in names)
    return InputError(f"{path} has several fields that could be {what}. Add {flags}.")


def _is_beside_the_labels(name: str, row: Row) -> bool:
    """Whether a list is what the labels began as or are compared with, by the rules of the row's tool."""
    if row.fields.get("answer") in PRODIGY_ANSWERS and row.fields.keys() & {"_input_hash", "spans"}:
        return name != "spans"  # Prodigy keeps all that it was given.
    if name.startswith("suggestions.") or name.endswith(".suggestion"):  # Argilla's.
        return "status" in row.fields
    return name in PEOPLES_FIELDS and "labelled_by" in row.fields


def _candidates(rows: Sequence[Row]) -> list[str]:
    """Returns the fields that may list the spans, from the strongest kind of evidence that any field has."""
    plain: dict[str, None] = {}
    possible: dict[str, None] = {}
    named_so: dict[str, None] = {}
    of_classes = set()
    for row in rows:
        for name, (items, *_) in row.span_lists.items():
            if name not in plain and not _is_beside_the_labels(name, row):
                is_plain = SPANS_NAME.fullmatch(name) or is_plainly_a_span(items[0])
                (plain if is_plain else possible)[name] = None
        for name in row.lists_named_as_spans():
            named_so[name] = None
            if not all(isinstance(item, list | dict) for item in row.fields[name]):
                of_classes.add(name)
    empty_or_faulty = [name for name in named_so if name not in of_classes]
    has_answers = any(row.fields.get("answer") == "accept" for row in rows)
    return list(plain) or (["spans"] if has_answers else empty_or_faulty[:1]) or list(possible)


def choose_spans_fields(path: str, rows: Sequence[Row], given: str | None) -> list[str]:
    """Returns the fields that list the spans: several only if no row has two of them.

    `given` counts in the files that have it, since one command may read files of several shapes.
    """
    if given:
        found = {name for row in rows for name in row.span_lists if f"{name}.".startswith(f"{given}.")}
        if len(found) == 1 or any(isinstance(row.fields.get(given), list) for row in rows):
            return list(found) or [given]
        log.warning(f"{path} has no one list of spans in `{given}`, so --spans-field doesn't apply to it.")
    names = _candidates(rows)
    for row in rows:
        present = [name for name in names if name in row.fields or name in row.span_lists]
        if len(present) > 1:
            raise _ambiguity(path, "its spans", "--spans-field", present)
    return names


def _evidence(name: str, texts: Iterable[tuple[str, Sequence[Mark]]]) -> tuple[int, int, bool, int]:
    """Returns the signs that the marks count through this field, the strongest first."""
    in_place = anywhere = misfits = 0
    for text, marks in texts:
        for mark in marks:
            if mark.quote:
                in_place += text.startswith(mark.quote, mark.start)
                anywhere += mark.quote in text
            misfits += is_outside(text, mark) or cuts_a_word(text, mark)
    return anywhere, in_place, name in _USUAL_TEXT_FIELDS, -misfits


def text_candidates(rows: Sequence[Row]) -> list[str]:
    """Returns the fields that hold strings, other than ids and offsets."""
    strings = {name: value for row in rows for name, value in row.fields.items() if isinstance(value, str)}
    others = [name for role in ("id", "start", "end", "offset", "length") for name in named(role, strings)]
    return [name for name in strings if name not in (*others, *OWN_FIELDS)]


def choose_text_field(
    path: str, rows: Sequence[Row], given: str | None, marks: Callable[[Row, str], Sequence[Mark]]
) -> str | None:
    """Returns the field that the spans fit best, or None if no field has text. Refuses a tie.

    Args:
        marks: Returns a row's marks if the field of this name is its text.
    """
    names = text_candidates(rows)
    if given in names:
        return given
    if given:
        log.warning(f"{path} has no text in `{given}`, so --text-field doesn't apply to it.")
    sample = sorted(rows, key=lambda row: not row.span_lists)[:_SAMPLED_ROWS]
    evidence = {}
    for name in names:
        try:
            evidence[name] = _evidence(name, [(row.text(name), marks(row, name)) for row in sample])
        except BadRow:  # Under unknown names, only the right text tells a quote from a type.
            evidence[name] = (-1, 0, name in _USUAL_TEXT_FIELDS, 0)
    best = [name for name in names if evidence[name] == max(evidence.values())]
    if any(row.text(name) != row.text(best[0]) for name in best[1:] for row in rows):
        raise _ambiguity(path, "its text", "--text-field", best)
    return best[0] if best else None
