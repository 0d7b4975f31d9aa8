"""Clients for gs:// and s3://. Other code uses them through `storage`."""

import io
import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from maskmill.base.errors import InputError, RunError
from maskmill.base.imports import require


@dataclass(frozen=True)
class Connection:
    """The bucket settings from a job's flags. The clients take the rest from the environment."""

    s3_client: dict[str, Any] = field(default_factory=dict, repr=False)  # As `boto3.client` takes them.
    gcs_anonymous: bool = False

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """Use these settings in this thread only, so that concurrent jobs can each have their own."""
        token = _connection.set(self)
        try:
            yield
        finally:
            _connection.reset(token)


_connection: ContextVar[Connection] = ContextVar("connection")
_write_times: dict[str, float] = {}  # When this process last wrote each object, oldest first.
_WRITES_REMEMBERED = 256


def _client(url: str) -> Any:
    """Return the file system for a URL. fsspec reuses one instance for each set of arguments.

    Listings are not cached, because other workers change them.
    """
    connection = _connection.get(Connection())
    if url.startswith("s3://"):
        return require("s3fs").S3FileSystem(client_kwargs=connection.s3_client, use_listings_cache=False)
    if url.startswith("gs://"):
        emulator = os.environ.get("STORAGE_EMULATOR_HOST")
        # The class in `core` speaks only the JSON API. The default one also opens gRPC channels.
        return require("gcsfs.core").GCSFileSystem(
            token="anon" if connection.gcs_anonymous or emulator else None, use_listings_cache=False
        )
    raise InputError(f"{url}: unknown kind of URL. Use a local path, gs:// or s3://.")


@contextmanager
def _translating_errors(url: str) -> Iterator[None]:
    """Raise every failure but "not found" as RunError, so that an outage is not mistaken for a bad file."""
    try:
        yield
    except FileNotFoundError:
        raise FileNotFoundError(f"{url} does not exist") from None
    except Exception as error:
        raise RunError(f"{url}: {error}. Check the network and your credentials, and try again.") from error


@contextmanager
def client_for(url: str) -> Iterator[Any]:
    """Yield the fsspec file system for a URL, and translate its errors."""
    client = _client(url)
    with _translating_errors(url):
        yield client


class ObjectStream(io.RawIOBase):
    """An object, open for reading ("rb") or writing ("wb"). A read fetches just what it asks for."""

    def __init__(self, url: str, mode: str) -> None:
        self._url = url
        self._mode = mode
        with client_for(url) as client:
            self._file = client.open(url, mode, cache_type="none")

    def readable(self) -> bool:
        return self._mode == "rb"

    seekable = readable

    def writable(self) -> bool:
        return self._mode == "wb"

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def tell(self) -> int:
        return self._file.tell()

    def readinto(self, buffer: Any) -> int:
        with _translating_errors(self._url):
            return self._file.readinto(buffer)

    def readall(self) -> bytes:
        with _translating_errors(self._url):
            return self._file.read()

    def write(self, content: Any) -> int:
        with _translating_errors(self._url):
            return self._file.write(content)

    def commit(self) -> None:
        """Finish the upload. GCS allows one write a second to a name, so this may wait."""
        last_write = _write_times.pop(self._url, -math.inf)
        time.sleep(max(0, last_write + 1 - time.monotonic()))
        with _translating_errors(self._url):
            self._file.close()
        for url in list(_write_times)[:-_WRITES_REMEMBERED]:
            _write_times.pop(url, None)
        _write_times[self._url] = time.monotonic()

    def abandon(self) -> None:
        """Cancel the upload."""
        self._file.closed = True  # Or the garbage collector would close it, and so publish half a file.
        with _translating_errors(self._url):
            self._file.discard()
