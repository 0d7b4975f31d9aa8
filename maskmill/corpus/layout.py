"""Detecting a file's format from its content."""

from dataclasses import dataclass
from pkgutil import resolve_name

from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.readers import FORMATS
from maskmill.corpus.readers.base import Reader

_READERS = {name: resolve_name(f"maskmill.corpus.readers.{path}") for name, path in FORMATS.items()}
_NAMES = {reader: name for name, reader in _READERS.items()}  # Each class once, so that it is asked once.


@dataclass(frozen=True)
class FileLayout:
    """How one file is to be read."""

    reader: Reader
    is_compressed: bool
    is_splittable: bool  # Whether several workers can each read a range of it.
    description: str  # For the summary, such as "jsonl, compressed, field 'text'".


def find_format(file: InputFile, options: CorpusOptions) -> str:
    """Return the format that --format names, or else the first whose reader recognizes the file."""
    if options.format != "auto":
        return options.format
    return next(name for reader, name in _NAMES.items() if reader.recognizes(file, options))


def find_layout(file: InputFile, options: CorpusOptions) -> FileLayout:
    """Choose a file's reader, and let it inspect the file."""
    name = find_format(file, options)
    return layout_of(_READERS[name](file, options), name, file)


def layout_of(reader: Reader, name: str, file: InputFile) -> FileLayout:
    """Return the layout of a file in the format `name`, whose reader has inspected it."""
    has_boundaries = reader.has_row_groups or bool(reader.boundary and file.is_ascii_compatible)

    facts = [reader.name or name]
    if file.is_compressed:
        facts.append("compressed")
    if file.encoding != "utf-8" and name not in ("parquet", "arrow"):
        facts.append(file.encoding)
    if reader.note:
        facts.append(reader.note)
    return FileLayout(reader, file.is_compressed, has_boundaries and not file.is_compressed, ", ".join(facts))
