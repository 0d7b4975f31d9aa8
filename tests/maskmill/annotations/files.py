"""Writing small annotation files, and looking at what was read from them."""

import json

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def write(path, content):
    """`content` is bytes, text, or the rows of JSON Lines."""
    content = json_lines(content) if isinstance(content, list) else content
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_path(path, **flags):
    return read_annotations(str(path), AnnotationOptions(**flags))


def found(data):
    return [(type, each.text[start:end]) for each in data.passages for type, start, end in each.spans]
