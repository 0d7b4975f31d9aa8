"""Chooses each file's rewriter, and the compression of its output."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any, BinaryIO

from xopen import xopen

from maskmill.corpus.input_file import InputFile
from maskmill.corpus.layout import FileLayout, find_format, layout_of
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.table import TABLE_SUFFIX
from maskmill.redaction.files.base import Rewriter
from maskmill.redaction.files.converted import ArrowRewriter, DocumentRewriter
from maskmill.redaction.files.json_rows import JsonLinesRewriter, JsonRewriter
from maskmill.redaction.files.parquet import ParquetRewriter
from maskmill.redaction.files.table import TableRewriter
from maskmill.redaction.files.text import TextRewriter

_REWRITERS: dict[str, type[Rewriter]] = {
    "text": TextRewriter,
    "json": JsonRewriter,
    "jsonl": JsonLinesRewriter,
    "csv": TableRewriter,
    "tsv": TableRewriter,
    "parquet": ParquetRewriter,
    "arrow": ArrowRewriter,
}
_COMPRESSION_OF_MAGIC: dict[bytes, Any] = {
    b"\x1f\x8b": "gz",
    b"BZh": "bz2",
    b"\xfd7zXZ": "xz",
    b"\x28\xb5\x2f\xfd": "zst",
}


def find_rewriter(file: InputFile, options: CorpusOptions) -> FileLayout:
    """Returns a layout whose reader is a `Rewriter`. None needs a text field, as every field is read."""
    try:
        name = find_format(file, options)
        if name == "text" and options.format == "auto" and TABLE_SUFFIX.search(file.path):
            name = "csv"
        return layout_of(_REWRITERS.get(name, DocumentRewriter)(file, options), name, file)
    except BadRow as bad:
        raise BadRow(bad.line, bad.reason) from None  # Without its excerpt.


def compressed_like(file: InputFile, output: BinaryIO) -> AbstractContextManager[Any]:
    """Returns a stream that compresses what it writes to `output` as the file is compressed, if it is."""
    file.stored.seek(0)
    start = file.stored.read(8)
    for magic, format in _COMPRESSION_OF_MAGIC.items():
        if file.is_compressed and start.startswith(magic):
            return xopen(output, "wb", compresslevel=3, threads=0, format=format)
    return nullcontext(output)
