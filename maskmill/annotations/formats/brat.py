"""BRAT: a folder in which each NAME.txt has its spans in NAME.ann."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.by_offsets import from_offsets
from maskmill.annotations.marks import Mark, MarkedText
from maskmill.annotations.numbered_rows import numbered_lines
from maskmill.annotations.options import AnnotationOptions
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.corpus.decoding import bad_bytes
from maskmill.corpus.input_file import InputFile, open_input
from maskmill.corpus.problems import BadRow, located

_SPAN = re.compile(
    r"(?P<name>T\S*)\s+(?P<type>\S+) (?P<start>\d+) (?P<gaps>(\d+;\d+ )*)(?P<end>\d+)(\s(?P<quote>.*))?"
)
_NORMALIZATION = re.compile(r"N\S*\s+\S+ (?P<span>T\S*) (?P<concept>\S+)")
_ENTITY_SECTION = re.compile(r"(?ms)^\[(?:entities|spans)\](.*?)(?=^\[|\Z)")


def _marks(file: InputFile) -> Iterator[Mark]:
    """T lines are spans, and N lines their concepts. The rest are relations, events, attributes and notes."""
    lines = list(numbered_lines(file))
    concepts = defaultdict[str, list[str]](list)
    for _, line in lines:
        if normalization := _NORMALIZATION.match(line):
            concepts[normalization["span"]].append(normalization["concept"])
    for number, line in lines:
        if span := _SPAN.fullmatch(line.rstrip("\n")):
            quote, dropped = (None, "discontinuous") if span["gaps"] else (span["quote"], None)
            concept = "|".join(concepts[span["name"]]) or None
            yield Mark(span["type"], int(span["start"]), int(span["end"]), quote, dropped, concept)
        elif re.match(r"T\d", line):
            raise BadRow(number, "a span needs an id, a type, a start and an end. Fix the row", line)


def _document(path: str, encoding: str | None) -> MarkedText:
    text_path = path.removesuffix(".ann") + ".txt"
    if not (storage.exists(path) and storage.exists(text_path)):
        raise InputError(f"BRAT needs both {path} and {text_path}. Put them side by side.")
    with located(text_path), open_input(text_path, encoding) as file:
        text = file.text(newline="").read().removeprefix("\ufeff")
        if bad := bad_bytes(1, text):
            raise bad
    with located(path), open_input(path, encoding) as file:
        return MarkedText(os.path.basename(path), text, list(_marks(file)))


def _configured_types(folder: str, encoding: str | None) -> frozenset[str] | None:
    """Returns the types that annotation.conf offers. One that starts with ! is only a heading."""
    path = storage.join(folder, "annotation.conf")
    if not storage.exists(path):
        return None
    with located(path), open_input(path, encoding) as file:
        section = _ENTITY_SECTION.search(file.head_text)
    types = re.findall(r"(?m)^\s*(\w\S*)", section[1]) if section else []
    return frozenset(types) or None


def read(path: str, span_files: Sequence[str], options: AnnotationOptions) -> AnnotatedFile:
    covers = _configured_types(os.path.dirname(span_files[0]) or ".", options.encoding)
    texts = (_document(name, options.encoding)._replace(covers=covers) for name in span_files)
    return from_offsets(path, "BRAT", texts, options)


def read_folder(folder: str, options: AnnotationOptions) -> AnnotatedFile | None:
    """Returns the documents of a folder as one file, or None if it has none."""
    paths = sorted(storage.files_under(folder))
    span_files = [
        path for path in paths if path.endswith(".ann") and not os.path.basename(path).startswith(".")
    ]
    return read(folder, span_files, options) if span_files else None
