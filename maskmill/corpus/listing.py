"""Expanding paths, folders and globs into a list of files."""

import glob
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.corpus.selection import CLUTTER, Listing

Sizes = Iterator[tuple[str, int]]
"""The path and the size of each file."""


def _literal_brackets(pattern: str) -> str:
    return pattern.replace("[", "[[]")


def _folder_before_wildcards(pattern: str) -> str:
    return re.split(r"[*?]", pattern)[0].rpartition("/")[0]


def _match_url(url: str) -> dict[str, int]:
    """Return the sizes of the objects at a URL, tried as an object, then as a folder, then as a glob."""
    literal = _literal_brackets(url)
    as_folder = storage.join(literal, "**")
    patterns = [as_folder] if url.endswith("/") else [literal, as_folder, url]
    for pattern in dict.fromkeys(patterns):
        if found := storage.match_urls(pattern):
            return found
    return {}


class _Lister:
    """Collects the files of each --input into one `Listing`."""

    def __init__(self, output: str | None, exclude: Sequence[str]) -> None:
        self.listing = Listing()
        self._exclude = exclude
        self._output = output and storage.real_path(output)
        self._real_paths: dict[str, str] = {}

    def _walk(self, path: str, real_path: str, visited: set[str], is_named: bool = False) -> Sizes:
        """Yield the files at or under a path. One that --input itself names is never skipped."""
        if not is_named and (CLUTTER.fullmatch(os.path.basename(path)) or real_path == self._output):
            self.listing.skipped.add(path)
            return
        if not os.access(path, os.R_OK):
            raise InputError(f"{path} can't be read. Fix its permissions or its link, or remove it.")
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            self._real_paths[path] = real_path
            yield path, status.st_size
            return
        if not stat.S_ISDIR(status.st_mode):
            raise InputError(f"{path} is a pipe or a device, which can't be read twice. Save it to a file.")
        links_to_parent = not is_named and path.startswith(f"{real_path}/")
        if real_path in visited or links_to_parent:
            return
        visited.add(real_path)
        for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
            target = os.path.realpath(entry) if entry.is_symlink() else os.path.join(real_path, entry.name)
            yield from self._walk(entry.path, target, visited)

    def _local_files(self, paths: Iterable[str], is_named: bool) -> Sizes:
        visited: set[str] = set()
        for path in sorted(map(os.path.abspath, paths)):
            # `**` also matches the contents of a folder that was skipped.
            if is_named or self.listing.skipped.isdisjoint(map(str, Path(path).parents)):
                yield from self._walk(path, os.path.realpath(path), visited, is_named)

    def add_path(self, pattern: str) -> bool:
        """Add a local file, folder or glob. Returns whether it matched anything."""
        is_named = os.path.lexists(pattern)  # Before globbing, so that brackets in a name are just brackets.
        if is_named:
            matches = [pattern]
        else:
            pattern = os.path.expanduser(pattern)
            matches = glob.glob(pattern, recursive=True)
            matches = matches or glob.glob(_literal_brackets(pattern), recursive=True)
        absolute = os.path.abspath(pattern)
        root = absolute if os.path.isdir(absolute) else _folder_before_wildcards(absolute)
        self.listing.add(dict(self._local_files(matches, is_named)), root, self._exclude)
        return bool(matches)

    def add_url(self, url: str) -> bool:
        """Add an object, folder or glob in a bucket. Returns whether it matched anything."""
        found = _match_url(url)
        is_folder = not re.search(r"[*?]", url) and url not in found
        root = url.rstrip("/") if is_folder else _folder_before_wildcards(url)
        kept = {}
        for path, size in found.items():
            is_output = path.startswith(f"{self._output}/") and not url.startswith(f"{self._output}")
            is_clutter = any(map(CLUTTER.fullmatch, path.removeprefix(root).split("/")))
            if path != url and (is_output or is_clutter):
                self.listing.skipped.add(path)
            else:
                kept[path] = size
        self.listing.add(kept, root, self._exclude)
        return bool(found)

    def drop_aliases(self) -> None:
        """Keep one name for a file that has several: its real name, or else the first in order."""
        sizes = self.listing.sizes
        name_by_real_path: dict[str, str] = {}
        for path in sorted(sizes, key=lambda path: (path != self._real_paths.get(path), path)):
            name_by_real_path.setdefault(self._real_paths.get(path, path), path)
        self.listing.sizes = {path: sizes[path] for path in sorted(name_by_real_path.values())}


def list_files(inputs: Iterable[str], output: str | None = None, exclude: Sequence[str] = ()) -> Listing:
    """List the files that `inputs` reach. Folders are searched to any depth, leaving out `output`."""
    lister = _Lister(output, exclude)
    for name in inputs:
        add = lister.add_url if storage.is_url(name) else lister.add_path
        if not add(name.removeprefix("file://")):
            raise InputError(f"--input {name} matches no file or folder. Check the path.")
    lister.drop_aliases()
    return lister.listing
