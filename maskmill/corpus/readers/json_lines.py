"""JSON Lines."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from maskmill.corpus.fields import Fields
from maskmill.corpus.input_file import HEAD, InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import LINE_BREAK, Reader, Rows, is_named_as_text

JsonRows = Iterator[tuple[int, str, Any] | BadRow]
"""The line number, the position (such as `@1024` or `#7`) and the value of each row."""

DECODER = json.JSONDecoder(strict=False)  # A raw tab in a string is no reason to stop.
# Comments and code fences. The JSON below them is still JSON, with a bad line to report.
PREAMBLE = r"\s*+(?:(?:```|//|#).*\n\s*)*"
_AFTER_JSON = re.compile(r'[\s\ufeff]*([\[{"]|$)')
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')


def invalid(error: Exception) -> str:
    """Describe a failure to parse JSON, for an error message."""
    return f"not valid JSON ({getattr(error, 'msg', 'too large to parse')})"


def is_prose(file: InputFile, options: CorpusOptions) -> bool:
    """Return whether a file that is named as text is not JSON from its start, and so at most quotes some."""
    if options.text_field or not is_named_as_text(file.path):
        return False
    head = file.head_text.lstrip()
    try:
        _, end = DECODER.raw_decode(head)
    except (ValueError, RecursionError) as error:
        # A value that is longer than the head breaks off in its last line.
        is_cut_short = len(file.head) == HEAD and "\n" not in head[getattr(error, "pos", 0) :].rstrip()
        return not is_cut_short
    return not _AFTER_JSON.match(head, end)


def json_lines(file: InputFile) -> JsonRows:
    """Yield the value on each line that isn't empty."""
    for item in file.whole_lines():
        if isinstance(item, BadRow):
            yield item
            continue
        number, offset, line = item
        if line := line.strip():
            try:
                yield number, f"@{offset}", DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                yield BadRow(number, f"{invalid(error)}. Fix the row", line)


class JsonLinesReader(Reader):
    opening = PREAMBLE + r'\{[ \t]*("|\}\s*(\n|$))'
    boundary: bytes | None = LINE_BREAK
    rows = staticmethod(json_lines)

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        """Accept lines of objects, even if the first is broken, and lines of strings if one has an escape."""
        lines = [line for line in map(str.strip, file.head_text.split("\n", 20)[:20]) if line]
        object_count = sum(line.startswith('{"') for line in lines)
        if object_count > len(lines) / 2:
            return True
        if super().recognizes(file, options):
            return not is_prose(file, options)
        return "\\" in "".join(lines) and all(map(_JSON_STRING.fullmatch, lines))

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        self.fields = Fields(file.path, self._first_objects(file), options)
        self.note = self.fields.note

    def _first_objects(self, file: InputFile) -> list[dict[str, Any]]:
        """Return a sample from which to choose the fields. Bad rows are left for `read` to report."""
        objects = []
        size = 0
        with suppress(BadRow):
            for row in islice(self.rows(file), 100):
                value = None if isinstance(row, BadRow) else row[2]
                if isinstance(value, dict):
                    objects.append(value)
                    size += len(str(value))
                    if size > HEAD:
                        break
        return objects

    def read(self, file: InputFile) -> Rows:
        for row in self.rows(file):
            if isinstance(row, BadRow):
                yield row
            else:
                yield from self.fields.documents(*row)
