"""Which fields of a row hold the text and the id."""

import re
from collections.abc import Iterable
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


def _flat(row: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """The fields of an object, with those of objects in it named as in `doc.text`."""
    fields: dict[str, Any] = {}
    for name, value in row.items():
        fields |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return fields


def _strings_in(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return [text for item in items for text in _strings_in(item)]
    return [value] if isinstance(value, str) else []


def _holds_prose(value: Any) -> bool:
    return any(_PROSE.search(text[:300]) for text in _strings_in(value))


def _as_text(value: Any) -> str:
    """A null is an empty document, and a list holds its lines."""
    if isinstance(value, str):
        value.encode("utf-16")  # Refuses a lone surrogate.
        return value
    if isinstance(value, list):
        return _as_text("\n".join(value))
    return "" if value is None else str(value, "utf-8")


def _refusal(path: str, trouble: str, flag: str, names: Iterable[str]) -> InputError:
    return InputError(f"{path}: {trouble}. Name one of these with {flag}: {', '.join(names)}.")


def named_field(path: str, names: Iterable[str], given: str, flag: str) -> str:
    alike = [name for name in names if name.lower() == given.lower()]
    if not alike:
        raise _refusal(path, f"there is no field {given!r}", flag, names)
    return given if given in alike else alike[0]


class Fields:
    """Chosen from the first rows. The text is obvious when it is, in this order: named `text`; the only one
    with a name such as `content`; the only one that holds prose; the only one that holds strings.
    """

    def __init__(self, path: str, rows: Iterable[dict[str, Any]], options: CorpusOptions) -> None:
        samples: dict[str, list[Any]] = {}
        for row in rows:
            for name, value in _flat(row).items():
                samples.setdefault(name, []).append(value)
        self.path, self.text, self.id = path, options.text_field or "text", options.id_field
        self.judged: set[str] = set()  # If text was chosen by its look: the fields that had values.
        if samples and self.id:
            self.id = named_field(path, samples, self.id, "--id-field")
        if samples and (options.text_field or "text" in map(str.lower, samples)):
            self.text = named_field(path, samples, self.text, "--text-field")
        elif samples:
            self._guess(samples)
        self.note = f"field {self.text!r}" if samples else ""

    def _guess(self, samples: dict[str, list[Any]]) -> None:
        strings = [name for name, values in samples.items() if _strings_in(values)]
        likely = [name for name in strings if _holds_prose(samples[name])] or strings
        named = [name for name in likely if name.lower() in TEXT_NAMES]
        if len(named or likely) != 1:
            raise _refusal(self.path, "it is not obvious which field is the text", "--text-field", samples)
        self.text = (named or likely)[0]
        if not named:
            self.judged = {self.text} | {name for name, values in samples.items() if any(values)}

    def needed(self, columns: list[str]) -> list[str]:
        """The columns that have to be read."""
        chosen = {self.text, self.id} | {name.split(".")[0] for name in (self.text, self.id) if name}
        return [name for name in columns if name in chosen or (self.judged and name not in self.judged)]

    def _check_guess(self, row: dict[str, Any]) -> None:
        for name, value in _flat(row).items():
            if name not in self.judged and _holds_prose(value):
                trouble = f"{name!r} is empty in the first rows and holds text later, as {self.text!r} does"
                raise _refusal(self.path, trouble, "--text-field", [self.text, name])

    def document(self, line: int, place: str, row: Any) -> Document | BadRow:
        if not isinstance(row, dict):
            row = {self.text: row}
        elif self.judged and not self.judged.issuperset(row):
            self._check_guess(row)
        if self.text not in row or (self.id and self.id not in row):
            row = _flat(row)
        if self.text not in row:
            reason = f"the row has no field {self.text!r}. Mend it, or name another --text-field"
            return BadRow(line, reason, ", ".join(row))
        if self.id and row.get(self.id) in (None, ""):
            return BadRow(line, f"the row has no {self.id!r}. Mend it, or name another --id-field")
        try:
            text = _as_text(row[self.text])
        except UnicodeError:
            reason = "the text is not valid Unicode. Mend the row, or name the --encoding"
        except TypeError:
            reason = f"{self.text!r} is not text. Mend the row, or name another --text-field"
        else:
            return Document(str(row[self.id]) if self.id else self.path + place, text, self.path)
        return BadRow(line, reason, str(row[self.text]))
