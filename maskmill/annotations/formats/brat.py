"""BRAT: a folder in which each NAME.txt has its spans in NAME.ann."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator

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


def recognizes(path: str) -> bool:
    """Any folder, or one document's spans."""
    return path.endswith(".ann") or bool(
        storage.files_under(path) if storage.is_url(path) else os.path.isdir(path)
    )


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


def read(path: str, options: AnnotationOptions) -> AnnotatedFile:
    names = [path] if path.endswith(".ann") else sorted(storage.files_under(path))
    names = [name for name in names if name.endswith(".ann") and not os.path.basename(name).startswith(".")]
    if not names:
        raise InputError(
            f"{path} is a folder with no .ann files of BRAT, and no WebAnno TSV. Name a file in it."
        )
    return from_offsets(path, "BRAT", (_document(name, options.encoding) for name in names), options)
