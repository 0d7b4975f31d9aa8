"""The content of a file as chunks of bytes, whatever it is compressed with."""

import bz2
import gzip
import io
import lzma
from collections.abc import Iterator
from typing import Any, BinaryIO

from maskmill.base.errors import RunError
from maskmill.corpus.problems import BadRow

MAX_INFLATION = 100  # Text inflates about fourfold. Shards are sized by that, so a bomb would overfill them.
_FREE_INFLATION = 64 << 20
_CHUNK = 1 << 16


class _ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._rest = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size], self._rest = self._rest[:size], self._rest[size:]
        return size


def as_stream(chunks: Iterator[bytes]) -> io.BufferedReader:
    return io.BufferedReader(_ChunkStream(chunks), _CHUNK)


def stored_chunks(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    for at in range(start, end, _CHUNK):
        file.seek(at)
        yield file.read(min(_CHUNK, end - at))


def _stopping_at_damage(archive: Any) -> Any:
    """As xopen gives them, bzip2 and xz take a damaged member for the end, and others lose text before it."""
    if isinstance(archive, bz2.BZ2File | lzma.LZMAFile):
        archive._buffer.raw._trailing_error = ()  # type: ignore[union-attr]
        return archive
    return gzip.GzipFile(fileobj=archive.fileobj) if isinstance(archive, gzip.GzipFile) else archive.detach()


def inflated_chunks(archive: Any, file: BinaryIO) -> Iterator[bytes]:
    """`archive` is what xopen made of `file`."""
    archive, size = _stopping_at_damage(archive), 0
    try:
        while size <= max(_FREE_INFLATION, MAX_INFLATION * file.tell()):
            if not (chunk := archive.read1(_CHUNK)):
                return
            size += len(chunk)
            yield chunk
    except Exception as error:  # Each codec has its own.
        if isinstance(error, RunError) or getattr(error, "errno", None):  # The storage's fault.
            raise
        state = "truncated" if isinstance(error, EOFError) else f"damaged ({error})"
        raise BadRow(1, f"the archive is {state}. Fetch it again") from None
    raise BadRow(1, f"the archive inflates past the limit of {MAX_INFLATION} times its size. Unpack it first")
