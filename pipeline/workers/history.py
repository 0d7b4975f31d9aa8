"""What cleaning keeps in a dataset's `history/`, so that `build --append` needn't read the earlier text.

A table is rows of uint64, sorted by a hash in the first column. Each build writes a file for each of its
partitions, which are ranges of hashes. So a later partition reads only the few files that overlap its own.

| Table | A row |
|---|---|
| `documents` | The hash of the tokens; and in `texts`, the offset and the sizes of the id and the tokens |
| `buckets` | A MinHash bucket, and the hash of one of its first documents |
| `lines` | The hash of a line that was removed as repeated |
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from maskmill.base import storage
from maskmill.dataset.manifest import history_name
from maskmill.dataset.schema import Shard
from maskmill.outputs.folder import OutputFolder
from pipeline.curation.arrays import look_up
from pipeline.workers.parcels import Parcel, report
from pipeline.workers.route import overlapping_parts

HISTORY = "history file"  # The topic of the reports.
BUCKET_PARTITIONS = 4  # For each one of documents. A short one's bucket entries outweigh its tokens.
_COLUMNS = {"documents": 4, "buckets": 2, "lines": 1}


def _file_count(table: str, partitions: int) -> int:
    return partitions * BUCKET_PARTITIONS if table == "buckets" else partitions


@dataclass(frozen=True)
class History:
    output: OutputFolder
    partitions: int  # Of this build.
    earlier_partitions: tuple[int, ...]  # Of each earlier build.
    is_kept: bool  # Whether a later build may append to this one.

    def _write(self, table: str, part: int, records: int, content: bytes) -> Iterator[Parcel]:
        if self.is_kept and records:
            name = history_name(
                len(self.earlier_partitions), table, part, _file_count(table, self.partitions)
            )
            with storage.create(self.output.staged(name), flush=False) as file:
                file.write(content)
            yield report(HISTORY, Shard(name, records, len(content), hashlib.sha256(content).hexdigest()))

    def write(self, table: str, part: int, rows: np.ndarray) -> Iterator[Parcel]:
        return self._write(table, part, len(rows), rows.astype("<u8").tobytes())

    def _earlier(self, table: str, part: int) -> Iterator[tuple[np.ndarray, tuple[int, int, int]]]:
        """Yield the earlier rows that may belong to a partition, with the build, the part and the count."""
        for build, partitions in enumerate(self.earlier_partitions):
            count = _file_count(table, partitions)
            for number in overlapping_parts(part, _file_count(table, self.partitions), count):
                if content := storage.read_in(self.output.path, history_name(build, table, number, count)):
                    yield np.frombuffer(content, "<u8").reshape(-1, _COLUMNS[table]), (build, number, count)

    def read(self, table: str, part: int) -> Iterator[np.ndarray]:
        """Yield the earlier builds' rows that may belong to a partition, a file at a time."""
        return (rows for rows, _ in self._earlier(table, part))

    def write_documents(
        self, part: int, hashes: np.ndarray, ids: Sequence[str], tokens: Sequence[bytes]
    ) -> Iterator[Parcel]:
        """Keep documents that are sorted by hash."""
        fields = [
            field
            for id, own in zip(ids, tokens, strict=True)
            for field in (id.encode(errors="surrogatepass"), own)
        ]
        sizes = np.array(list(map(len, fields)), np.uint64).reshape(-1, 2)
        offsets = np.cumsum(sizes.sum(1)) - sizes.sum(1)
        yield from self.write("documents", part, np.column_stack([hashes, offsets, sizes]))
        yield from self._write("texts", part, len(hashes), b"".join(fields))

    def find_documents(self, part: int, hashes: np.ndarray) -> Iterator[tuple[int, str, bytes]]:
        """Yield the index in `hashes`, the id and the tokens of each that an earlier build has."""
        for rows, (build, number, count) in self._earlier("documents", part):
            places, is_here = look_up(rows[:, 0], hashes)
            if is_here.any():
                with storage.open_file(
                    self.output.published(history_name(build, "texts", number, count))
                ) as texts:
                    for index in np.flatnonzero(is_here).tolist():
                        _, offset, id_bytes, token_bytes = rows[places[index]].tolist()
                        texts.seek(offset)
                        yield (
                            index,
                            texts.read(id_bytes).decode(errors="surrogatepass"),
                            texts.read(token_bytes),
                        )
