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
    """Turn pyarrow's errors about a file's content into `BadRow`."""
    try:
        yield
    except (require("pyarrow").ArrowException, OSError, UnicodeError) as error:
        if getattr(error, "errno", None):
            raise
        raise BadRow(1, f"damaged {format} ({str(error).strip()}). Fetch the file again") from None


@contextmanager
def open_parquet(file: InputFile) -> Iterator[Any]:
    """Open a file as a `pyarrow.parquet.ParquetFile`."""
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
            has_text_column = (options.text_field or "text") in names
            if has_text_column and options.id_field in (None, *names):  # The schema is enough.
                sample = [dict.fromkeys(names)]
            else:
                first_batch = next(parquet.iter_batches(32, use_threads=False), None)
                sample = [] if first_batch is None else first_batch.to_pylist()
        self.fields = Fields(file.path, sample, options)
        self.note = self.fields.note
        self.columns = self.fields.needed(names)

    def read(self, file: InputFile) -> Rows:
        """Yield the rows of the row groups that fall in this range's share of the file."""
        with open_parquet(file) as parquet:
            first_group = file.start * parquet.num_row_groups // file.size()
            end_group = file.end * parquet.num_row_groups // file.size()
            number = sum(parquet.metadata.row_group(group).num_rows for group in range(first_group))
            for group in range(first_group, end_group):
                for batch in parquet.iter_batches(256, [group], self.columns, use_threads=False):
                    for row in batch.to_pylist():
                        number += 1
                        yield from self.fields.documents(number, f"#{number}", row)
