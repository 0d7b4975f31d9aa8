"""The content of a file as chunks of bytes, whatever it is compressed with."""

import bz2
import gzip
import io
import lzma
from collections.abc import Iterator
from typing import Any, BinaryIO

from maskmill.base.errors import RunError
from maskmill.corpus.problems import BadRow

# Text expands about fourfold, and shards are sized on that assumption, so a zip bomb would overfill them.
_MAX_EXPANSION = 100
_ALWAYS_ALLOWED_BYTES = 64 << 20
_CHUNK = 1 << 16


class _ChunkStream(io.RawIOBase):
    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._rest = self._rest or memoryview(next(self._chunks, b""))
        size = min(len(buffer), len(self._rest))
        buffer[:size] = self._rest[:size]
        self._rest = self._rest[size:]
        return size


def as_stream(chunks: Iterator[bytes]) -> io.BufferedReader:
    """Return a readable stream of the chunks."""
    return io.BufferedReader(_ChunkStream(chunks), _CHUNK)


def stored_chunks(file: BinaryIO, start: int, end: int) -> Iterator[bytes]:
    """Yield a range of a file. It seeks before each read, so several readers can share the file."""
    for offset in range(start, end, _CHUNK):
        file.seek(offset)
        yield file.read(min(_CHUNK, end - offset))


def _stopping_at_damage(archive: Any) -> Any:
    """Make a decompressor return all the text before any damage, and then raise.

    As xopen returns them, bzip2 and xz take a damaged member for the end, and the others lose buffered text.
    """
    if isinstance(archive, bz2.BZ2File | lzma.LZMAFile):
        archive._buffer.raw._trailing_error = ()  # type: ignore[union-attr]
        return archive
    return gzip.GzipFile(fileobj=archive.fileobj) if isinstance(archive, gzip.GzipFile) else archive.detach()


def decompressed_chunks(archive: Any, file: BinaryIO) -> Iterator[bytes]:
    """Yield the content of `archive`, which xopen opened on `file`. Raises `BadRow` for damage or a bomb."""
    archive = _stopping_at_damage(archive)
    size = 0
    try:
        while size <= max(_ALWAYS_ALLOWED_BYTES, _MAX_EXPANSION * file.tell()):
            if not (chunk := archive.read1(_CHUNK)):
                return
            size += len(chunk)
            yield chunk
    except Exception as error:  # Each codec has its own.
        if isinstance(error, RunError) or getattr(error, "errno", None):  # A storage error.
            raise
        state = "truncated" if isinstance(error, EOFError) else f"damaged ({error})"
        raise BadRow(1, f"the archive is {state}. Fetch it again") from None
    raise BadRow(1, f"the archive expands past the limit of {_MAX_EXPANSION} times its size. Unpack it first")
