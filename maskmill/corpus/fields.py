"""Choosing the fields of a row that hold the text and the id."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from maskmill.base.errors import InputError
from maskmill.corpus.document import Document
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow

TEXT_NAMES = {
    "text",
    "texts",
    "content",
    "contents",
    "raw_content",
    "body",
    "document",
    "article",
    "sentence",
}
# Several words, or a script that has no spaces: not an id, a label or a date.
_PROSE = re.compile(r"[^\W\d_]\S*\s+\S*[^\W\d_]|[^\W\0-\u0dff]{2}")


def _flatten(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Return the fields of an object, with those of nested objects under names such as `doc.text`."""
    fields: dict[str, Any] = {}
    for name, value in row.items():
        if isinstance(value, dict):
            fields |= _flatten(value, f"{prefix}{name}.")
        else:
            fields[prefix + name] = value
    return fields


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) for item in value)


def _leaves(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Yield the name and the value of each field, also those of listed objects, as in `messages.text`."""
    for name, value in _flatten(row, prefix).items():
        if _is_list_of_objects(value):
            for item in value:
                yield from _leaves(item, f"{name}.")
        else:
            yield name, value


def _nested_rows(row: dict[str, Any], name: str) -> Iterator[dict[str, Any]]:
    """Yield a flat row for each object of the lists that lead to the field `name`, with the outer fields."""
    fields = _flatten(row)
    lists = (key for key, value in fields.items() if name.startswith(f"{key}.") and isinstance(value, list))
    key = None if name in fields else next(lists, None)
    if key is None:
        yield fields
        return
    for item in fields.pop(key):
        for nested in _nested_rows({key: item}, name):
            yield {**fields, name: None, **nested}  # An event in a chat, such as a call, has no text.


def _strings_in(value: Any) -> list[str]:
    """Return the strings in a JSON value, at any depth."""
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _strings_in(item)]
    return [value] if isinstance(value, str) else []


def _holds_prose(value: Any) -> bool:
    return any(_PROSE.search(text[:300]) for text in _strings_in(value))


def _as_text(value: Any) -> str:
    """Return a field's text: a null is empty, and a list holds lines. Raises UnicodeError or TypeError."""
    if isinstance(value, str):
        value.encode("utf-16")  # Refuses a lone surrogate.
        return value
    if isinstance(value, list):
        if any(isinstance(item, dict) for item in value):  # Telegram's text, with links among its runs.
            runs: list[Any] = [item.get("text") if isinstance(item, dict) else item for item in value]
            return _as_text("".join(runs))
        return _as_text("\n".join(value))
    return "" if value is None else str(value, "utf-8")


def _ask_for_field(path: str, problem: str, flag: str, names: Iterable[str]) -> InputError:
    return InputError(f"{path}: {problem}. Name one of these with {flag}: {', '.join(names)}.")


def named_field(path: str, names: Iterable[str], given: str, flag: str) -> str:
    """Return the one of `names` that the user gave with `flag`, ignoring case if none matches exactly."""
    matches = [name for name in names if name.lower() == given.lower()]
    if not matches:
        raise _ask_for_field(path, f"there is no field {given!r}", flag, names)
    return given if given in matches else matches[0]


class Fields:
    """The text and id fields of a file, chosen from its first rows.

    Without --text-field, the text field is, in this order: the one named `text`; the only one with a name
    such as `content`; the only one that holds prose; the only one that holds strings.
    """

    def __init__(self, path: str, rows: Iterable[dict[str, Any]], options: CorpusOptions) -> None:
        samples: dict[str, list[Any]] = {}
        outside_lists: set[str] = set()
        for row in rows:
            outside_lists.update(_flatten(row))
            for name, value in _leaves(row):
                samples.setdefault(name, []).append(value)
        self.path = path
        self.text = options.text_field or "text"
        self.id = options.id_field
        # If the text field was guessed from the values: the fields that the guess took into account.
        # Any other was empty in the first rows, and has to be watched in case it holds prose later.
        self._compared: set[str] = set()
        if samples and self.id:
            self.id = named_field(path, samples, self.id, "--id-field")
        if samples and (options.text_field or "text" in map(str.lower, samples)):
            self.text = named_field(path, samples, self.text, "--text-field")
        elif samples:
            self._guess(samples)
        self._is_nested = bool(samples) and self.text not in outside_lists
        self._has_shared_id = self.id in outside_lists
        self.note = f"field {self.text!r}" if samples else ""

    def _guess(self, samples: dict[str, list[Any]]) -> None:
        """Choose the text field from the sampled values of each field, or ask the user to."""
        with_strings = [name for name, values in samples.items() if _strings_in(values)]
        likely = [name for name in with_strings if _holds_prose(samples[name])] or with_strings
        well_named = [name for name in likely if name.lower() in TEXT_NAMES]
        candidates = well_named or likely
        if len(candidates) != 1:
            problem = "it is not obvious which field is the text"
            raise _ask_for_field(self.path, problem, "--text-field", samples)
        self.text = candidates[0]
        if not well_named:
            self._compared = {self.text} | {name for name, values in samples.items() if any(values)}

    def needed(self, columns: list[str]) -> list[str]:
        """Return the columns that have to be read: the text, the id, and any that have to be watched."""
        chosen = {name for name in (self.text, self.id) if name is not None}
        chosen |= {name.split(".")[0] for name in chosen}
        watched = set(columns) - self._compared if self._compared else set()
        return [name for name in columns if name in chosen or name in watched]

    def _check_guess(self, row: dict[str, Any]) -> None:
        """Stop if a field that was empty in the first rows turns out to hold prose."""
        for name, value in _leaves(row):
            if name not in self._compared and _holds_prose(value):
                problem = f"{name!r} is empty in the first rows and holds text later, as {self.text!r} does"
                raise _ask_for_field(self.path, problem, "--text-field", [self.text, name])

    def documents(self, line: int, position: str, row: Any) -> Iterable[Document | BadRow]:
        """Return a row's document or, if the text lies in a list of objects, one for each of those.

        Their number, from 1, follows the row's position or id, as in `#7.2`.
        """
        if not (self._is_nested and isinstance(row, dict)):
            return [self.document(line, position, row)]
        documents = []
        for number, nested in enumerate(_nested_rows(row, self.text), 1):
            if self.id and self._has_shared_id and nested.get(self.id) not in (None, ""):
                nested[self.id] = f"{nested[self.id]}.{number}"
            documents.append(self.document(line, f"{position}.{number}", nested))
        return documents

    def document(self, line: int, position: str, row: Any) -> Document | BadRow:
        """Return a row's document. `position`, such as `#7`, follows the path in the default id."""
        if not isinstance(row, dict):
            row = {self.text: row}
        elif self._compared and not self._compared.issuperset(row):
            self._check_guess(row)
        if self.text not in row or (self.id and self.id not in row):
            row = _flatten(row)
        if self.text not in row:
            reason = f"the row has no field {self.text!r}. Fix it, or name another --text-field"
            return BadRow(line, reason, ", ".join(row))
        if self.id and row.get(self.id) in (None, ""):
            return BadRow(line, f"the row has no {self.id!r}. Fix it, or name another --id-field")
        try:
            text = _as_text(row[self.text])
        except UnicodeError:
            reason = "the text is not valid Unicode. Fix the row, or name the --encoding"
        except TypeError:
            reason = f"{self.text!r} is not text. Fix the row, or name another --text-field"
        else:
            id = str(row[self.id]) if self.id else self.path + position
            return Document(id, text, self.path)
        return BadRow(line, reason, str(row[self.text]))
