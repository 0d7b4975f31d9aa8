"""Lists in JSON: an array of terms, terms by type, records, and the patterns of spaCy's EntityRuler."""

import json
import re
from typing import Any

from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow, good_rows
from maskmill.corpus.tables.rows import Row
from maskmill.terms.concepts import ConceptList
from maskmill.terms.readers import values
from maskmill.terms.readers.request import ListRequest
from maskmill.terms.readers.table import as_table, read_table, split_header

_LITERAL_ATTRIBUTES = ("LOWER", "TEXT", "ORTH")  # Of a token in an EntityRuler pattern.
_FEW_KEYS = 20
_SPACE = re.compile(r"\s*")

Items = list[tuple[int, Any]]
"""JSON values, each with the line on which it or its array starts."""


def is_json(head: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)*(\{\s*["}]|\[\s*["\]])', head))


def _parse(file: InputFile) -> Items:
    """Return the values of a JSON or JSON Lines file."""
    text = "".join(line for *_, line in good_rows(file.whole_lines()))
    decoder = json.JSONDecoder(object_pairs_hook=_join_repeated_keys, parse_float=str)
    items = []
    line = 1
    start = end = 0
    while (space := _SPACE.match(text, end)) and space.end() < len(text):
        line += text.count("\n", start, space.end())
        start = space.end()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise BadRow(error.lineno, f"this is not valid JSON ({error.msg}). Fix it") from None
        except RecursionError:
            raise BadRow(line, "this JSON is nested too deeply for a list. Flatten it") from None
        items.append((line, value))
    return items


def _join_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Return an object in which a key that is written twice keeps both its arrays."""
    joined: dict[str, Any] = {}
    for key, value in pairs:
        if isinstance(value, list) and isinstance(joined.get(key), list):
            joined[key] += value
        else:
            joined[key] = value
    return joined


def _cell(value: Any) -> str:
    """Return a value as a table's cell. Each item of an array ends with a bar."""
    if isinstance(value, list):
        return "".join(f"{cell}|" for cell in map(_cell, value) if cell)
    return "" if value is None or isinstance(value, dict) else str(value).strip()


def _phrase_of(pattern: Any) -> str | None:
    """Return the phrase that a pattern matches, or None if it has operators or linguistic attributes."""
    if not isinstance(pattern, list):
        return _cell(pattern)
    words = []
    for token in pattern:
        if not isinstance(token, dict) or len(token) != 1:
            return None
        ((attribute, word),) = token.items()
        if attribute.upper() not in _LITERAL_ATTRIBUTES or not isinstance(word, str):
            return None
        words.append(word)
    return " ".join(words)


def _read_patterns(items: Items, request: ListRequest) -> ConceptList:
    found = ConceptList(request.path, "EntityRuler patterns")
    for line, item in items:
        if not (_cell(item.get("label")) and "pattern" in item):
            raise BadRow(
                line, 'each pattern should be an object such as {"label": "Drug", "pattern": "aspirin"}'
            )
        if (phrase := _phrase_of(item["pattern"])) is None:
            found.skip(f"line {line}", "a pattern that is no plain phrase")
        else:
            found.add(f"line {line}", [phrase], _cell(item["label"]), _cell(item.get("id")))
    return found


def _read_records(items: Items, request: ListRequest) -> ConceptList:
    """Read objects as the rows of a table, whose header is their keys."""
    if {"label", "pattern"} <= items[0][1].keys():
        return _read_patterns(items, request)
    keys = list(dict.fromkeys(key for _, item in items for key in item))
    rows = [Row(line, [_cell(item.get(key)) for key in keys]) for line, item in items]
    return read_table(as_table(request.path, keys, rows), rows, request, "JSON records")


def _read_mapping(line: int, mapping: dict[str, Any], request: ListRequest) -> ConceptList:
    """Read an object as a table of two columns, or of records with one more field: their key."""
    pairs = [
        (key.strip(), item)
        for key, value in mapping.items()
        for item in (value if isinstance(value, list) else [value])
    ]
    keys = [key for key, _ in pairs]
    if records := [(key, item) for key, item in pairs if isinstance(item, dict)]:
        # What stands beside records, such as a version, describes the list.
        keys = [key for key, _ in records]
        are_arrays = isinstance(mapping.get(keys[0]), list)
        is_wrapper = are_arrays and len(set(keys)) == 1 and not values.are_common_types(keys)
        role = "key" if is_wrapper else "type" if are_arrays else "id" if values.are_ids(keys) else "name"
        return _read_records([(line, {role: key} | item) for key, item in records], request)

    header = []
    if all(isinstance(value, list) for value in mapping.values()) and not request.columns:
        if values.are_ids(list(mapping)):
            header = ["id", "name"]
        elif values.are_common_types(keys) or (not request.type and len(mapping) <= _FEW_KEYS):
            header = ["type", "name"]
    rows = [Row(line, [key, _cell(item)]) for key, item in pairs]
    return read_table(as_table(request.path, header, rows), rows, request, "a JSON object")


def read_json(file: InputFile, request: ListRequest) -> ConceptList:
    items = _parse(file)
    if len(items) == 1:
        line, value = items[0]
        if isinstance(value, list):
            items = [(line, item) for item in value]
        elif not any(key in value and not isinstance(value[key], list) for key in ("label", "name", "term")):
            return _read_mapping(line, value, request)
    if items and all(isinstance(item, dict) for _, item in items):
        return _read_records(items, request)
    for line, item in items:
        if isinstance(item, dict):
            raise BadRow(line, "objects are mixed with other values. Write every entry in the same way")
    rows = [Row(line, list(map(_cell, item if isinstance(item, list) else [item]))) for line, item in items]
    return read_table(*split_header(rows, request), request, "a JSON array")
