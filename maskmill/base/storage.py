"""File operations that work alike on this machine and in a bucket.

A path is local (file:// URLs too), gs:// or s3://. Only FileNotFoundError means that something isn't there:
every other failure is raised, also by the functions that return False, None or an empty list.
"""

import glob
import hashlib
import io
import os
import re
import shutil
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from maskmill.base.buckets import ObjectStream, client_for
from maskmill.base.cores import usable_cores
from maskmill.base.errors import RunError

PARTIAL = ".partial"  # Ends the name of a local file while it is being written.
_PARTIAL_NAME = re.compile(rf".+\.[0-9a-f]{{32}}{re.escape(PARTIAL)}")
_MIN_FETCH_BYTES = 1 << 20
_ABSENT = (FileNotFoundError, NotADirectoryError)


def is_url(path: str) -> bool:
    """Return whether the path is in a bucket."""
    return "://" in _local(path)


def _local(path: str) -> str:
    return os.path.expanduser(path.removeprefix("file://"))


def _without_scheme(url: str) -> str:
    return url.partition("://")[2]


def absolute(path: str) -> str:
    """Return a path that doesn't depend on the working directory."""
    return path if is_url(path) else os.path.abspath(_local(path))


def real_path(path: str) -> str:
    """Return the one spelling of a path by which two flags are seen to name the same file."""
    return path.rstrip("/") if is_url(path) else os.path.realpath(absolute(path))


def join(folder: str, *names: str) -> str:
    return "/".join([folder.rstrip("/"), *names])


def open_file(path: str) -> BinaryIO:
    """Open a file for reading, as a seekable binary stream."""
    if is_url(path):
        return io.BufferedReader(ObjectStream(path, "rb"), _MIN_FETCH_BYTES)
    return open(_local(path), "rb")


def read_bytes(path: str) -> bytes:
    if is_url(path):
        with client_for(path) as client:
            return client.cat_file(path)
    with open_file(path) as file:
        return file.read()


def read_in(folder: str, name: str) -> bytes | None:
    """Return the content of a file in a folder, or None if there is no such file."""
    try:
        return read_bytes(join(folder, name))
    except _ABSENT:
        return None


@contextmanager
def create(path: str, flush: bool = True) -> Iterator[Any]:
    """Open a file for an atomic write. With `flush`, it is atomic through a power cut too."""
    if is_url(path):
        upload = ObjectStream(path, "wb")
        try:
            yield upload
        except BaseException:
            with suppress(RunError, OSError):
                upload.abandon()
            raise
        upload.commit()
        return
    path = _local(path)
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    partial = f"{path}.{uuid.uuid4().hex}{PARTIAL}"
    try:
        with open(partial, "wb") as file:
            yield file
            if flush:
                file.flush()
                os.fsync(file.fileno())
        os.replace(partial, path)
    finally:
        delete([partial])


def write_bytes(path: str, content: bytes) -> None:
    with create(path) as file:
        file.write(content)


def size(path: str) -> int:
    if is_url(path):
        with client_for(path) as client:
            return client.info(path)["size"]
    return os.path.getsize(_local(path))


def exists(path: str) -> bool:
    """Return whether a file or a folder exists."""
    try:
        size(path)
    except _ABSENT:
        return False
    return True


def is_folder(path: str) -> bool:
    return bool(names_in(path)) if is_url(path) else os.path.isdir(_local(path))


def names_in(folder: str) -> list[str]:
    """Return the sorted names of the files and folders in a folder. A missing folder has none."""
    try:
        if not is_url(folder):
            return sorted(os.listdir(_local(folder)))
        with client_for(folder) as client:
            keys = [key.rstrip("/") for key in client.ls(folder, detail=False)]
    except _ABSENT:
        return []
    prefix = join(_without_scheme(folder), "")
    return sorted({key.removeprefix(prefix) for key in keys if key.startswith(prefix)})


def object_sizes(url: str) -> dict[str, int]:
    """Return the size of each object at or under a URL."""
    scheme = url.partition("://")[0]
    with suppress(FileNotFoundError), client_for(url) as client:
        found = client.find(url, detail=True)
        return {f"{scheme}://{key}": info["size"] for key, info in found.items() if not key.endswith("/")}
    return {}


def match_urls(pattern: str) -> dict[str, int]:
    """Return the size of each object that matches a glob. fsspec's own `glob` ignores failed listings."""
    from fsspec.utils import glob_translate

    literal_prefix = re.split(r"[*?[]", pattern)[0]
    root = pattern if literal_prefix == pattern else literal_prefix.rpartition("/")[0]
    pattern = re.sub(r"\*\*(?=[^/])", "**/*", pattern)  # fsspec wants `**` to be a whole path component.
    regex = re.compile(glob_translate(_without_scheme(pattern)))
    return {url: size for url, size in object_sizes(root).items() if regex.match(_without_scheme(url))}


def files_under(folder: str) -> list[str]:
    """Return the paths of the files in a folder, at any depth."""

    def raise_unless_absent(error: OSError) -> None:
        if not isinstance(error, _ABSENT):
            raise error

    if is_url(folder):
        return [url for url in object_sizes(folder) if url.startswith(join(folder, ""))]
    walk = os.walk(_local(folder), onerror=raise_unless_absent)
    return [os.path.join(parent, name) for parent, _, names in walk for name in names]


def checksums(paths: Sequence[str]) -> dict[str, str]:
    """Return for each file a string that changes with its content. A bucket is asked, and not read."""
    local = [path for path in paths if not is_url(path)]
    with ThreadPoolExecutor(usable_cores()) as threads:
        found = {path: digest[:32] for path, digest in zip(local, threads.map(sha256, local), strict=True)}
    for folder in {path.rpartition("/")[0] for path in paths if is_url(path)}:
        scheme = folder.partition("://")[0]
        with suppress(FileNotFoundError), client_for(folder) as client:
            for info in client.ls(folder, detail=True):
                tag = info.get("ETag") or info.get("md5Hash") or info.get("crc32c")
                found[f"{scheme}://{info['name']}"] = f"{info['size']}-{tag}"
    return {path: found[path] for path in paths if path in found}


def sha256(path: str) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]


def copy(sources: Sequence[str], targets: Sequence[str]) -> None:
    """Copy files within this machine, or within a bucket."""
    if sources and is_url(sources[0]):
        with client_for(sources[0]) as client:
            client.copy(list(sources), list(targets))
        return
    for source, target in zip(sources, targets, strict=True):
        with open_file(source) as original, create(target) as duplicate:
            shutil.copyfileobj(original, duplicate)


def move(sources: Sequence[str], targets: Sequence[str]) -> None:
    """Rename files. In a bucket they are copied concurrently, and the sources are then deleted."""
    if sources and is_url(sources[0]):
        copy(sources, targets)
        delete(sources)
        return
    for folder in {os.path.dirname(_local(target)) for target in targets}:
        os.makedirs(folder or ".", exist_ok=True)
    for source, target in zip(sources, targets, strict=True):
        os.replace(_local(source), _local(target))


def put(local: str, target: str) -> None:
    """Move a local file to a place on its file system, flushed to the disk, or upload it to a bucket."""
    with open(local, "rb") as file:
        if is_url(target):
            with create(target) as upload:
                shutil.copyfileobj(file, upload)
        else:
            os.fsync(file.fileno())
            move([local], [target])


def delete(paths: Sequence[str]) -> None:
    """Delete those of the files that exist."""
    if not (paths and is_url(paths[0])):
        for path in paths:
            with suppress(FileNotFoundError):
                os.remove(_local(path))
        return
    with client_for(paths[0]) as client:
        # `rm` sends batches, but takes a name with brackets for a glob.
        for path in filter(glob.has_magic, paths):
            with suppress(FileNotFoundError):
                client.rm_file(path)
        if plain := [path for path in paths if not glob.has_magic(path)]:
            with suppress(FileNotFoundError):
                client.rm(plain)


def delete_folder(folder: str) -> None:
    if is_url(folder):
        delete(files_under(folder))
    else:
        shutil.rmtree(_local(folder), ignore_errors=True)


def delete_if_empty(folder: str) -> None:
    if not is_url(folder):  # A bucket has no empty folders.
        with suppress(OSError):
            os.rmdir(_local(folder))


def delete_partials(folder: str) -> None:
    """Delete the temporary files that killed `create` calls left in a folder that nothing writes to now."""
    delete([join(folder, name) for name in names_in(folder) if _PARTIAL_NAME.fullmatch(name)])
