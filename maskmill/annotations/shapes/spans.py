"""Finding the start, end, type, quote and concept of one span, under whatever names."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from maskmill.annotations.marks import Mark

Fields = dict[str, Any]

# Each role's names, the likeliest first. They are matched in snake case, after any prefix such as `entity_`.
_NAMES = {
    "start": ["(start|begin)[a-z_]*", "from"],
    "end": ["(end|stop)[a-z_]*", "to"],
    "offset": ["offset|pos|position|index"],
    "length": ["len|length"],
    "type": ["labels?", "types?", "class|category|tag|kind|group|(label|type|class|category|tag)_?name"],
    "quote": ["text|quote|mention|surface|entity_value"],
    "vague": ["entity|name|value|word"],  # Any of a type, a quote and a normalized value.
    "concept": ["(concept|kb|mesh|wikidata|norm|normalized)_?ids?|concept|cui|qid|identifier"],
    "id": ["id|uuid|hash"],
}
_OTHER_UNIT = re.compile("token|word|byte")
_INTEGER = re.compile(r"\s*-?\d{1,15}([.,]00?)?\s*")  # 1,000 and 1.000 are not 1.


@lru_cache(maxsize=4096)
def _named(role: str, keys: tuple[str, ...]) -> list[str]:
    """Returns the keys that may have this role, the likeliest first."""
    ranked = []
    for key in keys:
        name = "_".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", key).lower()))
        for rank, pattern in enumerate(_NAMES[role]):
            if re.fullmatch(f"(.*_)?({pattern})", name):
                ranked.append((bool(_OTHER_UNIT.search(name)), rank, name.count("_"), key))
    return [key for *_, key in sorted(ranked)]


def named(role: str, fields: Fields) -> list[str]:
    """Returns the fields whose names suit a role, such as "start" or "type", the likeliest first."""
    return _named(role, tuple(fields))


def as_integer(value: Any) -> int | None:
    """Returns 12 for 12, 12.0 and "12", and None for what is no whole number."""
    if type(value) is int:
        return value
    if isinstance(value, str | float) and _INTEGER.fullmatch(str(value)):
        return int(re.split("[.,]", str(value))[0])
    return None


def leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yields what nested objects hold, by dotted name."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}" if path else str(key))
    else:
        yield path, value


def _fields(item: Any) -> Fields:
    """Returns a span's values by name. A pair of numbers is a start and an end."""
    if isinstance(item, list):
        return _positional_fields(item)
    fields = {}
    for key, value in leaves(item):
        if isinstance(value, list) and len(value) == 1 and not isinstance(value[0], dict):
            value = value[0]
        if isinstance(value, list) and list(map(type, value)) == [int, int]:
            fields[f"{key}.start"], fields[f"{key}.end"] = value
        else:
            fields[key] = value
    return fields


def _positional_fields(item: list[Any]) -> Fields:
    """Names the values of `[0, 3, "PER"]`, `["PER", 0, 3]` or `["Ann", [0, 3], "PER"]`."""
    values = [each for value in item for each in (value if isinstance(value, list) else [value])]
    is_number = [as_integer(value) is not None for value in values]
    first = next((at for at in range(len(values) - 1) if is_number[at] and is_number[at + 1]), None)
    if first is None:
        return {}
    others = values[first + 2 :] + values[:first]
    offsets = {"start": values[first], "end": values[first + 1]}
    if len(others) > 1:
        others = [value for value in others if isinstance(value, str)]
    if len(others) == 1:
        return offsets | {"label": others[0]}
    return offsets | {f"name.{position}": value for position, value in enumerate(others)}


def _integer(role: str, fields: Fields) -> int | None:
    numbers = (as_integer(fields[key]) for key in named(role, fields))
    return next((number for number in numbers if number is not None), None)


def named_offsets(fields: Fields) -> tuple[int, int] | None:
    """Returns the start and the end, if fields that are named so, or a start and a length, give them."""
    start = _integer("start", fields)
    if start is None:
        start = _integer("offset", fields)
    end = _integer("end", fields)
    if start is not None and end is None and (length := _integer("length", fields)) is not None:
        end = start + length
    return None if start is None or end is None else (start, end)


def _offsets(fields: Fields) -> tuple[int, int] | None:
    """Under unknown names, a span's only two numbers are its offsets."""
    if offsets := named_offsets(fields):
        return offsets
    if named("start", fields) or named("end", fields):
        return None
    numbers = [
        value for key, value in fields.items() if type(value) is int and key not in named("id", fields)
    ]
    return (min(numbers), max(numbers)) if len(numbers) == 2 else None


def _parts(item: Any) -> list[Fields]:
    """Returns the fields of each span of an item. Dataturks gives one label a list of `points`."""
    fields = _fields(item)
    if named("type", fields) and not named_offsets(fields):
        for value in fields.values():
            points = list(map(_fields, value)) if isinstance(value, list) else []
            if points and named_offsets(points[0]) and not named("type", points[0]):
                return [fields | point for point in points]
    return [fields]


def _strings(fields: Fields) -> dict[str, str]:
    """Returns the strings that may be a type or a quote."""
    taken = {key for role in ("start", "end", "id", "concept") for key in named(role, fields)}
    return {key: value for key, value in fields.items() if isinstance(value, str) and key not in taken}


def is_span(item: Any) -> bool:
    """Returns whether an item has offsets, and something that may be its type."""
    fields = _parts(item)[0]
    may_be_types = named("type", fields) or _strings(fields).keys() - named("quote", fields)
    return bool(may_be_types and _offsets(fields))


def is_plainly_a_span(item: Any) -> bool:
    """Returns whether an item's offsets and type are named as such."""
    fields = _parts(item)[0]
    types = [fields[key] for key in named("type", fields) + named("vague", fields)]
    return bool(named_offsets(fields)) and any(isinstance(type, str) for type in types)


def _types_and_quote(fields: Fields, text: str, start: int, end: int) -> tuple[Any, str | None]:
    """Raises ValueError if no one field is the type."""
    strings = _strings(fields)
    quote_keys = [key for key in named("quote", fields) if key in strings]
    type_keys = sorted(named("type", fields), key=lambda key: fields[key] is None)
    unnamed = [key for key in strings if key not in quote_keys + type_keys]
    quote_keys += [key for key in unnamed if strings[key] in (text[start:end], text[start : end + 1])]
    vague = [key for key in named("vague", fields) if key in unnamed and key not in quote_keys]
    if not type_keys:
        others = [key for key in unnamed if key not in quote_keys]
        type_keys = sorted(vague, key=lambda key: strings[key] in text)[:1] or others
        if len(type_keys) != 1:
            raise ValueError("no field of a span is plainly its type. Name that one `label`")
    quote_keys += [key for key in vague if key != type_keys[0] and strings[key] and strings[key] in text]
    return fields[type_keys[0]], strings[quote_keys[0]] if quote_keys else None


def _concept(fields: Fields) -> str | None:
    for key in named("concept", fields):
        ids = fields[key] if isinstance(fields[key], list) else [fields[key]]
        if concept := "|".join(str(id) for id in ids if isinstance(id, str | int)):
            return concept
    return None


def _is_unplaced(fields: Fields) -> bool:
    """Whether it has a quote, and null for both offsets: a language model quoted what the text lacks."""
    offsets = [fields[key] for key in named("start", fields) + named("end", fields)]
    return bool(named("quote", fields)) and None in fields.values() and all(each is None for each in offsets)


def marks_of(item: Any, text: str) -> Iterator[Mark]:
    """Yields an item's marks: one for each of its types. Raises ValueError, with a cure, if it is no span."""
    for fields in _parts(item):
        offsets = _offsets(fields)
        dropped = None if fields.get("answer", "accept") == "accept" else "rejected"  # Prodigy's.
        if offsets is None and _is_unplaced(fields):
            offsets = 0, 0
            dropped = "unplaced"
        if offsets is None:
            raise ValueError("a span needs a start and an end, as whole numbers. Fix the row")
        types, quote = _types_and_quote(fields, text, *offsets)
        for type in (types or [None]) if isinstance(types, list) else [types]:
            yield Mark("" if type is None else str(type), *offsets, quote, dropped, _concept(fields))
