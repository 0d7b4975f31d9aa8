"""The input of `ner-tag`: lines of text or of JSON, in batches of as many as have arrived."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from maskmill.annotations.renaming import RenameOptions
from maskmill.base.errors import InputError
from maskmill.base.options import option
from maskmill.base.terminal import log
from maskmill.corpus.decoding import bad_bytes, check_encoding, find_encoding, incremental_decoder
from maskmill.corpus.problems import BadRow, located
from maskmill.corpus.readers.json_lines import DECODER, invalid
from maskmill.corpus.readers.pubtator import TITLE

_CHUNK = 1 << 17
_JSON_OBJECT = re.compile(r'\s*\{\s*"[^"]*"\s*:.*\}\s*')


@dataclass(frozen=True)
class LineOptions(RenameOptions):
    encoding: str | None = option(None, "encoding of input with no byte-order mark (default: utf-8)")
    text_field: str | None = option(None, "read JSON Lines, and tag this field of each row")
    id_field: str | None = option(None, "a field to pass on as each answer's id")
    min_score: float = option(0.0, "leave out the entities that score less", at_least=0, at_most=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_encoding(self.encoding)
        if self.id_field and not self.text_field:
            raise InputError("--id-field is for JSON Lines. Name the text with --text-field too.")


def _streamed_lines(source: io.BufferedIOBase, encoding: str | None) -> Iterator[list[str]]:
    """A file gives large batches, and a pipe or a keyboard is answered at once."""
    first = source.read1(_CHUNK)
    rest = ""
    decoder = incremental_decoder(find_encoding(first, encoding))
    for chunk in chain([first], iter(lambda: source.read1(_CHUNK), b""), [b""]):
        *lines, rest = (rest + decoder.decode(chunk, final=not chunk)).split("\n")
        yield [*lines, rest] if rest and not chunk else lines


def _field(row: Any, name: str, flag: str, number: int) -> Any:
    """A dotted name reaches into objects, as in `meta.id`."""
    for key in [name] if isinstance(row, dict) and name in row else name.split("."):
        if not isinstance(row, dict) or key not in row:
            raise BadRow(number, f"the row has no field {name!r}. Fix it, or name another {flag}")
        row = row[key]
    return row


def _from_json(number: int, line: str, text_field: str, id_field: str | None) -> dict[str, Any]:
    try:
        row = DECODER.decode(line.lstrip("\ufeff"))
    except (ValueError, RecursionError) as error:
        raise BadRow(number, f"{invalid(error)}. Fix the row, or leave out --text-field", line) from None
    if not isinstance(text := _field(row, text_field, "--text-field", number), str | None):
        raise BadRow(number, f"{text_field!r} is not a string. Fix the row, or name another --text-field")
    return ({"id": _field(row, id_field, "--id-field", number)} if id_field else {}) | {"text": text or ""}


def streamed_rows(
    source: io.BufferedIOBase, name: str, options: LineOptions
) -> Iterator[list[dict[str, Any]]]:
    """Each has a `text`, and an `id` if one is asked for. The rows before a bad one are still given."""
    number = 0
    with located(name):
        for lines in _streamed_lines(source, options.encoding):
            rows: list[dict[str, Any]] = []
            try:
                for line in lines:
                    number += 1
                    if bad := bad_bytes(number, line):
                        raise bad
                    if not options.text_field:
                        rows.append({"text": line})
                        if number == 1 and _JSON_OBJECT.fullmatch(line):
                            log.warning(f"{name} looks like JSON Lines. To tag one field, give --text-field.")
                        elif number == 1 and TITLE.match(line):
                            log.warning(
                                f"{name} looks like PubTator, whose annotation rows would be tagged as text. "
                                "`maskmill-data tag` reads its articles."
                            )
                    elif line.strip():
                        rows.append(_from_json(number, line, options.text_field, options.id_field))
            except BadRow:
                yield rows
                raise
            yield rows
