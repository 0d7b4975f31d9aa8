"""TFRecord files: each record is its length, a checksum of that, the data, and a checksum of the data."""

import gzip
import hashlib
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

import google_crc32c
import numpy as np

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.dataset.schema import Shard


class DamagedShard(InputError):
    def __init__(self, path: str, damage: str) -> None:
        super().__init__(path, damage)

    def __str__(self) -> str:
        return "{}: {}. Copy the file again, or rebuild the dataset.".format(*self.args)


def _masked(crc: Any) -> Any:
    """TFRecord's rotation of a CRC-32C, for an int or an array of uint32."""
    return ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF


def _checksum(content: bytes) -> bytes:
    return struct.pack("<I", _masked(google_crc32c.value(content)))


def _header(size: int) -> bytes:
    """Return the 12 bytes that precede a record's data."""
    length = struct.pack("<Q", size)
    return length + _checksum(length)


def _frame(examples: np.ndarray) -> np.ndarray:
    """(N, size) bytes of data to (N, size + 16) bytes of records."""
    count, size = examples.shape
    checksums = map(google_crc32c.value, examples.view(f"V{size}")[:, 0].tolist())
    records = np.empty((count, size + 16), np.uint8)
    records[:, :12] = np.frombuffer(_header(size), np.uint8)
    records[:, 12:-4] = examples
    records[:, -4:] = _masked(np.fromiter(checksums, "<u4", count))[:, None].view(np.uint8)
    return records


def write_shard(folder: str, name: str, blocks: Iterable[np.ndarray], compression: str) -> Shard:
    """Write blocks of equally long examples, and return the shard's entry for the manifest."""
    framed = ((_frame(block).reshape(-1).data, len(block)) for block in blocks)
    return _write_framed(folder, name, framed, compression)


def write_records(folder: str, name: str, records: Iterable[bytes]) -> Shard:
    """Write examples of any lengths, uncompressed, and return the shard's entry for the manifest."""
    framed = ((_header(len(record)) + record + _checksum(record), 1) for record in records)
    return _write_framed(folder, name, framed, "none")


def _write_framed(folder: str, name: str, framed: Iterable[tuple[Any, int]], compression: str) -> Shard:
    """Write chunks of framed records. Each comes with the number of records in it."""
    deflate = zlib.compressobj(1, wbits=31) if compression == "gzip" else None
    digest = hashlib.sha256()
    records = 0
    size = 0
    with storage.create(storage.join(folder, name), flush=False) as file:

        def write(content: Any) -> None:
            nonlocal size
            file.write(content)
            digest.update(content)
            size += len(content)

        for content, count in framed:
            write(deflate.compress(content) if deflate else content)
            records += count
        if deflate:
            write(deflate.flush())
    return Shard(name, records, size, digest.hexdigest())


def read_shard(folder: str, shard: Shard, compression: str) -> Iterator[bytes]:
    """Each record's data, with its checksums and the record count checked."""
    path = storage.join(folder, shard.path)
    count = 0
    if not storage.exists(path):
        raise DamagedShard(path, "missing")
    with storage.open_file(path) as file:
        stream: Any = gzip.GzipFile(fileobj=file) if compression == "gzip" else file
        try:
            while header := stream.read(12):
                size, checksum = struct.unpack("<QI", header)
                if checksum != _masked(google_crc32c.value(header[:8])):
                    raise DamagedShard(path, f"the length of record {count + 1} fails its CRC")
                data = stream.read(size)
                if struct.unpack("<I", stream.read(4))[0] != _masked(google_crc32c.value(data)):
                    raise DamagedShard(path, f"record {count + 1} fails its CRC")
                count += 1
                yield data
        except (struct.error, EOFError):
            raise DamagedShard(path, f"cut short in record {count + 1}") from None
        except (zlib.error, gzip.BadGzipFile) as error:
            raise DamagedShard(path, f"bad gzip data after record {count} ({error})") from None
    if count != shard.records:
        raise DamagedShard(path, f"{count} records where the manifest has {shard.records}")
