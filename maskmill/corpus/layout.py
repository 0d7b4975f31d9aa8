"""Finding out from its content what a file is."""

from dataclasses import dataclass
from pkgutil import resolve_name

from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.readers import FORMATS
from maskmill.corpus.readers.base import Reader

_READERS = {name: resolve_name(f"maskmill.corpus.readers.{place}") for name, place in FORMATS.items()}
_NAMES = {reader: name for name, reader in _READERS.items()}


@dataclass(frozen=True)
class FileLayout:
    reader: Reader
    is_compressed: bool
    is_splittable: bool
    description: str


def find_layout(file: InputFile, options: CorpusOptions) -> FileLayout:
    name = options.format
    if name == "auto":
        name = next(name for reader, name in _NAMES.items() if reader.recognizes(file, options))
    reader = _READERS[name](file, options)
    can_split = reader.has_row_groups or bool(reader.boundary and file.keeps_ascii)
    encoding = "" if file.encoding == "utf-8" or name in ("parquet", "arrow") else file.encoding
    facts = filter(None, [reader.name or name, "compressed" * file.is_compressed, encoding, reader.note])
    return FileLayout(reader, file.is_compressed, can_split and not file.is_compressed, ", ".join(facts))
