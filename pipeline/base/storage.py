"""Files on this machine or in a bucket. Only a URL brings in Beam's file systems."""

import glob
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from pipeline.base.errors import InputError
from pipeline.base.imports import require

_CLIENT_OF_SCHEME = {"gs": "google.cloud.storage", "s3": "boto3"}
_beam_flags: list[str] = []


def use_beam_flags(flags: Sequence[str]) -> None:
    """Open URLs with these Beam options, such as an S3 endpoint, in a process that Beam didn't start."""
    _beam_flags[:] = flags


def is_url(path: str) -> bool:
    return "://" in path


def absolute(path: str) -> str:
    """A path that means the same to a worker in another folder."""
    return path if is_url(path) else os.path.abspath(path)


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def _beam(url: str) -> Any:
    if client := _CLIENT_OF_SCHEME.get(url.partition("://")[0]):
        require(client)
    systems = require("apache_beam.io.filesystems").FileSystems
    if _beam_flags or systems._pipeline_options is None:  # S3 can't do without, and only Dataflow sets them.
        systems.set_options(require("apache_beam.options.pipeline_options").PipelineOptions(_beam_flags[:]))
        _beam_flags.clear()
    try:
        systems.get_filesystem(url)
    except ValueError:
        raise InputError(f"{url}: unknown kind of URL. Use a local path, gs:// or s3://.") from None
    return systems


def open_file(path: str) -> BinaryIO:
    if is_url(path):
        return _beam(path).open(path, compression_type="uncompressed")
    return open(path, "rb")


def read_bytes(path: str) -> bytes:
    with open_file(path) as file:
        return file.read()


@contextmanager
def create(path: str) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all."""
    if is_url(path):
        # An object appears when it is closed, which also happens after a failure: hence the rename.
        partial = f"{path}.{uuid.uuid4().hex}.partial"
        with _beam(path).create(partial, compression_type="uncompressed") as upload:
            yield upload
        move([partial], [path])
        return
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    partial = f"{path}.{uuid.uuid4().hex}.partial"
    try:
        with open(partial, "wb") as file:
            yield file
        os.replace(partial, path)
    finally:
        delete([partial])


def write_bytes(path: str, content: bytes) -> None:
    with create(path) as file:
        file.write(content)


def exists(path: str) -> bool:
    return _beam(path).exists(path) if is_url(path) else os.path.exists(path)


def read_in(folder: str, name: str) -> bytes | None:
    path = join(folder, name)
    return read_bytes(path) if exists(path) else None


def size(path: str) -> int:
    return match_urls(glob.escape(path))[path] if is_url(path) else os.path.getsize(path)


def names_in(folder: str) -> list[str]:
    """Sorted. A folder that isn't there has none, but any other failure is raised."""
    if is_url(folder):
        return sorted(path.rpartition("/")[2] for path in match_urls(join(glob.escape(folder), "*")))
    try:
        return sorted(os.listdir(folder))
    except FileNotFoundError:
        return []


def match_urls(pattern: str) -> dict[str, int]:
    """The size of each object that matches a Beam glob."""
    found = _beam(pattern).match([pattern])[0].metadata_list
    return {item.path: item.size_in_bytes for item in found if not item.path.endswith("/")}


def files_under(folder: str) -> list[str]:
    if is_url(folder):
        return list(match_urls(join(glob.escape(folder), "**")))
    return [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]


def move(sources: Sequence[str], targets: Sequence[str]) -> None:
    if sources and is_url(sources[0]):
        _beam(sources[0]).rename(list(sources), list(targets))
    else:
        for source, target in zip(sources, targets, strict=True):
            os.replace(source, target)


def delete(paths: Sequence[str]) -> None:
    """Delete those of the files that exist."""
    if paths and is_url(paths[0]):
        as_patterns = paths[0].startswith("gs://")  # There, and not on S3, Beam takes these for globs.
        _beam(paths[0]).delete([glob.escape(path) if as_patterns else path for path in paths])
        return
    for path in paths:
        with suppress(FileNotFoundError):
            os.remove(path)


def delete_folder(folder: str) -> None:
    if is_url(folder):
        delete(files_under(folder))
    else:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def locked(folder: str) -> Iterator[None]:
    """Create a local output folder and keep other maskmill commands out. A kill frees the lock."""
    if is_url(folder):
        yield
        return
    import fcntl

    try:
        os.makedirs(folder, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"{folder} can't be the output folder: {error.strerror}. Choose another.") from None
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"Another maskmill command is writing to {folder}. Wait for it, or choose another --output."
            ) from None
        except OSError:
            pass  # Some network file systems have no locks.
        yield
    finally:
        os.close(descriptor)
