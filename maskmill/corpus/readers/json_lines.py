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
from maskmill.corpus.readers.base import LINE_BREAK, Reader, Rows

JsonRows = Iterator[tuple[int, str, Any] | BadRow]
"""The line, the place and the value of each row."""

DECODER = json.JSONDecoder(strict=False)  # A raw tab in a string is no reason to stop.
PREAMBLE = r"\s*+(?:(?:```|//|#).*\n\s*)*"  # JSON below these is still JSON, with a bad line to report.


def invalid(error: Exception) -> str:
    return f"not valid JSON ({getattr(error, 'msg', 'too large to parse')})"


def json_lines(file: InputFile) -> JsonRows:
    for item in file.whole_lines():
        if isinstance(item, BadRow):
            yield item
        elif line := item[2].strip():
            try:
                yield item[0], f"@{item[1]}", DECODER.decode(line)
            except (ValueError, RecursionError) as error:
                yield BadRow(item[0], f"{invalid(error)}. Mend the row", line)


class JsonLinesReader(Reader):
    opening = PREAMBLE + r'\{[ \t]*("|\}\s*(\n|$))'
    boundary: bytes | None = LINE_BREAK
    rows = staticmethod(json_lines)

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        """Objects, even if the first is broken; or strings, of which one has an escape."""
        lines = [line for line in map(str.strip, file.head_text.split("\n", 20)[:20]) if line]
        if super().recognizes(file, options) or sum(line[:2] == '{"' for line in lines) > len(lines) / 2:
            return True
        return "\\" in "".join(lines) and all(re.fullmatch(r'"(?:[^"\\]|\\.)*+"', line) for line in lines)

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        sample, size = [], 0
        with suppress(BadRow):  # The real reading reports it.
            for row in islice(self.rows(file), 100):
                if not isinstance(row, BadRow) and isinstance(row[2], dict):
                    sample.append(row[2])
                    if (size := size + len(str(row[2]))) > HEAD:
                        break
        self.fields = Fields(file.path, sample, options)
        self.note = self.fields.note

    def read(self, file: InputFile) -> Rows:
        return (row if isinstance(row, BadRow) else self.fields.document(*row) for row in self.rows(file))
