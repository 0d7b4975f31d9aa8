"""Parquet, a few rows of the wanted columns at a time."""

import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from maskmill.base.imports import require
from maskmill.corpus.fields import Fields
from maskmill.corpus.input_file import InputFile
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.readers.base import Reader, Rows

PARQUET_MAGIC = re.compile(rb"PAR1[^\s!-~]")


@contextmanager
def reporting_damage(format: str) -> Iterator[None]:
    try:
        yield
    except (require("pyarrow").ArrowException, OSError, UnicodeError) as error:
        if getattr(error, "errno", None):
            raise
        raise BadRow(1, f"damaged {format} ({str(error).strip()}). Fetch the file again") from None


@contextmanager
def open_parquet(file: InputFile) -> Iterator[Any]:
    with ExitStack() as stack, reporting_damage("Parquet"):
        stored = file.stored
        if file.is_compressed:  # Parquet is read from its end, which a stream can't reach.
            stored = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file.binary(), stored)
        yield require("pyarrow.parquet").ParquetFile(stored, buffer_size=1 << 20, pre_buffer=False)


class ParquetReader(Reader):
    has_row_groups = True

    @classmethod
    def recognizes(cls, file: InputFile, options: CorpusOptions) -> bool:
        return bool(PARQUET_MAGIC.match(file.head))

    def __init__(self, file: InputFile, options: CorpusOptions) -> None:
        with open_parquet(file) as parquet:
            names = parquet.schema_arrow.names
            if {options.text_field or "text", options.id_field} <= {*names, None}:  # No need for values.
                sample = [dict.fromkeys(names)]
            else:
                sample = next(
                    (batch.to_pylist() for batch in parquet.iter_batches(32, use_threads=False)), []
                )
        self.fields = Fields(file.path, sample, options)
        self.note, self.columns = self.fields.note, self.fields.needed(names)

    def read(self, file: InputFile) -> Rows:
        """The row groups that fall in this range's share of the file."""
        with open_parquet(file) as parquet:
            first, last = (at * parquet.num_row_groups // file.size() for at in (file.start, file.end))
            number = sum(parquet.metadata.row_group(group).num_rows for group in range(first))
            for group in range(first, last):
                for batch in parquet.iter_batches(256, [group], self.columns, use_threads=False):
                    for row in batch.to_pylist():
                        number += 1
                        yield self.fields.document(number, f"#{number}", row)
