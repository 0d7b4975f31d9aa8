"""A former name, until its last user has moved."""

import json
from collections.abc import Iterator
from typing import Any, TextIO

from pipeline.corpus.problems import BadRow


def json_lines(stream: TextIO) -> Iterator[tuple[int, Any] | BadRow]:
    for number, line in enumerate(stream, 1):
        if line := line.lstrip("\ufeff").strip():
            try:
                yield number, json.loads(line, strict=False)
            except ValueError:
                yield BadRow(number, "not valid JSON. Mend the row", line)
