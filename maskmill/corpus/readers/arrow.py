"""Arrow streams, as `datasets` saves them, and Arrow files, which hold a stream."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from maskmill.base.imports import require
from maskmill.corpus.fields import Fields
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.readers.base import Reader, Rows
from maskmill.corpus.readers.parquet import reporting_damage

_STREAM_MAGIC = b"\xff\xff\xff\xff"
_FILE_MAGIC = b"ARROW1\0\0"


def record_batches(file: InputFile) -> Iterator[Any]:
    """Yield record batches that are small enough to convert to Python objects."""
    stream = file.binary()
    if file.head.startswith(_FILE_MAGIC):
        stream.read(max(0, file.head.find(_STREAM_MAGIC)))
    with reporting_damage("Arrow"):
        for batch in require("pyarrow.ipc").open_stream(stream):
            batch.validate(full=True)  # Offsets from a damaged file would be followed blindly.
            yield from (batch.slice(start, 256) for start in range(0, len(batch), 256))


class ArrowReader(Reader):
    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        return file.head.startswith((_STREAM_MAGIC, _FILE_MAGIC))

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        rows = (row for batch in record_batches(file) for row in batch.slice(0, 32).to_pylist())
        self.fields = Fields(file.path, islice(rows, 32), options)
        self.note = self.fields.note

    def read(self, file: InputFile) -> Rows:
        batches = (batch.select(self.fields.needed(batch.schema.names)) for batch in record_batches(file))
        rows = (row for batch in batches for row in batch.to_pylist())
        for number, row in enumerate(rows, 1):
            yield from self.fields.documents(number, f"#{number}", row)
