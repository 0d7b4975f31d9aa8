"""JSON and JSON Lines. Only the masked characters are rewritten, so spacing, escapes and digits stay."""

import json
import re
from collections.abc import Sequence
from decimal import Decimal

from maskmill.corpus.input_file import InputFile
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import LINE_BREAK
from maskmill.corpus.readers.json_array import json_pieces
from maskmill.corpus.readers.json_lines import DECODER, invalid
from maskmill.redaction.files.base import (
    Edits,
    Record,
    Records,
    Rewriter,
    literal,
    number_value,
    stored_edits,
)
from maskmill.redaction.replacing import Edit, apply_edits
from maskmill.redaction.values import Value

_TOKEN = re.compile(
    r"""
      (?P<string> " (?: [^"\\]++ | \\. )*+ " ) (?P<colon> \s* : )?
    | (?P<number> -? \d{5,40} (?: \.\d+ )? (?![\d.eE]) | -? \d+ (?: \.\d+ )? [eE] \+? \d\d? (?!\d) )
    | (?P<open> [{[] )
    | (?P<close> [}\]] )
    | [\w.+-]+
    """,
    re.VERBOSE | re.DOTALL,
)
# What stands for one character of a string: a surrogate pair, another escape, or the character itself.
_CHARACTER = re.compile(r"(?si)\\ud[89ab]..\\ud[c-f]..|\\u....|\\.|.")
_ROW = "text"  # The field of a row that is a bare string.


def _escaped(text: str) -> str:
    return json.dumps(text)[1:-1]


def _string_offsets(row: str, start: int, end: int) -> Sequence[int]:
    """Returns where each character of the string at row[start:end] is written, and then where it ends."""
    if row.find("\\", start, end) < 0:
        return range(start + 1, end)
    return [*(match.start() for match in _CHARACTER.finditer(row, start + 1, end - 1)), end - 1]


def json_record(row: str) -> Record:
    """Returns the record of a text that holds one valid JSON value."""
    values = []
    places = []  # The start and end of each value in the row.
    parents: list[str] = []
    field = ""
    unread_fields = set()
    for token in _TOKEN.finditer(row):
        if token["open"]:
            parents.append(field)
            continue
        if token["close"]:
            field = parents.pop()
            continue
        if token["colon"]:
            key = DECODER.decode(token["string"])
            value = Value(key, parents[-1], "name")
            field = f"{parents[-1]}.{key}" if parents[-1] else key
        elif token["string"]:
            value = Value(DECODER.decode(token["string"]), field or _ROW)
        elif token["number"]:
            value = number_value(Decimal(token[0]), field or _ROW)
        elif field in unread_fields:
            continue
        else:
            value = Value("", field or _ROW, "other")
            unread_fields.add(field)
        values.append(value)
        places.append(token.span("string") if token["string"] else token.span())

    def render(edits: Edits) -> str:
        row_edits = []
        for value, (start, end), value_edits in zip(values, places, edits, strict=True):
            if value_edits and value.kind == "number":
                new_text = apply_edits(value.text, value_edits)
                is_number = re.fullmatch(r"-?[1-9][0-9]*", new_text)
                row_edits.append(Edit(start, end, new_text if is_number else json.dumps(new_text)))
            elif value_edits:
                row_edits += stored_edits(value_edits, _string_offsets(row, start, end), _escaped)
        return apply_edits(row, row_edits)

    return Record(values, render)


class JsonLinesRewriter(Rewriter):
    boundary = LINE_BREAK

    def records(self, file: InputFile, name: str) -> Records:
        for item in file.whole_lines():
            if isinstance(item, BadRow):
                yield item
                continue
            number, _, line = item
            if not line.strip():
                yield literal(line)
                continue
            try:
                DECODER.decode(line.strip())
            except (ValueError, RecursionError) as error:
                yield BadRow(number, f"{invalid(error)}. Fix the row")
            else:
                yield json_record(line)


class JsonRewriter(Rewriter):
    """A row that is skipped becomes null, so that the file stays valid and the others in their places."""

    def records(self, file: InputFile, name: str) -> Records:
        in_array = False
        is_row_due = False  # Whether a comma has been written with no row after it.
        try:
            for piece in json_pieces(file):
                if isinstance(piece, str):
                    in_array = {"[": True, "]": False}.get(piece, in_array)
                    is_row_due = is_row_due or "," in piece
                    yield literal(piece.lstrip("\ufeff"))
                    continue
                is_row_due = False
                if isinstance(piece, BadRow):
                    yield piece
                    yield literal("null")
                else:
                    yield json_record(piece.text)
        except BadRow as damage:
            yield BadRow(damage.line, f"{damage.reason}. Nothing after this line can be read")
            yield literal("null" * is_row_due + "]\n" if in_array else "")
