"""From paths, folders and globs to a list of files."""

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


def _literal_brackets(pattern: str) -> str:
    return pattern.replace("[", "[[]")


def _folder_before_wildcards(pattern: str) -> str:
    return re.split(r"[*?]", pattern)[0].rpartition("/")[0]


class _Lister:
    def __init__(self, output: str | None, exclude: Sequence[str]) -> None:
        self.listing, self._exclude = Listing(), exclude
        self._output = output and (output.rstrip("/") if storage.is_url(output) else os.path.realpath(output))
        self._real: dict[str, str] = {}

    def _walk(self, path: str, real: str, seen: set[str], named: bool = False) -> Sizes:
        if not named and (CLUTTER.fullmatch(os.path.basename(path)) or real == self._output):
            self.listing.passed_over.add(path)
            return
        if not os.access(path, os.R_OK):
            raise InputError(f"{path} can't be read. Mend its permissions or its link, or remove it.")
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            self._real[path] = real
            yield path, status.st_size
        elif not stat.S_ISDIR(status.st_mode):
            raise InputError(f"{path} is a pipe or a device, which can't be read twice. Save it to a file.")
        elif real not in seen and (named or not path.startswith(f"{real}/")):  # Not a link to a parent.
            seen.add(real)
            for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                target = os.path.realpath(entry) if entry.is_symlink() else os.path.join(real, entry.name)
                yield from self._walk(entry.path, target, seen)

    def _local_files(self, paths: Iterable[str], named: bool) -> Sizes:
        seen: set[str] = set()
        for path in sorted(map(os.path.abspath, paths)):
            # `**` also matches what lies in a folder that was passed over.
            if named or self.listing.passed_over.isdisjoint(map(str, Path(path).parents)):
                yield from self._walk(path, os.path.realpath(path), seen, named)

    def add_path(self, pattern: str) -> bool:
        named = os.path.lexists(pattern)  # Before globbing, so that brackets in a name are just brackets.
        if named:
            matches = [pattern]
        else:
            pattern = os.path.expanduser(pattern)
            matches = glob.glob(pattern, recursive=True) or glob.glob(
                _literal_brackets(pattern), recursive=True
            )
        whole = os.path.abspath(pattern)
        root = whole if os.path.isdir(whole) else _folder_before_wildcards(whole)
        self.listing.add(dict(self._local_files(matches, named)), root, self._exclude)
        return bool(matches)

    def add_url(self, url: str) -> bool:
        patterns = [] if url.endswith("/") else [_literal_brackets(url), url]
        patterns.insert(1, storage.join(_literal_brackets(url), "**"))
        found: dict[str, int] = next(filter(None, map(storage.match_urls, dict.fromkeys(patterns))), {})
        root = _folder_before_wildcards(url) if re.search(r"[*?]", url) or url in found else url.rstrip("/")
        kept = {}
        for path, size in found.items():
            in_output = path.startswith(f"{self._output}/") and not url.startswith(f"{self._output}")
            if path != url and (in_output or any(map(CLUTTER.fullmatch, path.removeprefix(root).split("/")))):
                self.listing.passed_over.add(path)
            else:
                kept[path] = size
        self.listing.add(kept, root, self._exclude)
        return bool(found)

    def drop_second_names(self) -> None:
        """A file that is reached by two names is read once: by its real name, or else the first in order."""
        sizes = self.listing.sizes
        names: dict[str, str] = {}
        for path in sorted(sizes, key=lambda path: (path != self._real.get(path), path)):
            names.setdefault(self._real.get(path, path), path)
        self.listing.sizes = {path: sizes[path] for path in sorted(names.values())}


def list_files(inputs: Iterable[str], output: str | None = None, exclude: Sequence[str] = ()) -> Listing:
    """Folders are searched to any depth, leaving out `output` when it lies in one."""
    lister = _Lister(output, exclude)
    for name in inputs:
        if not (lister.add_url if storage.is_url(name) else lister.add_path)(name.removeprefix("file://")):
            raise InputError(f"--input {name} matches no file or folder. Check the path.")
    lister.drop_second_names()
    return lister.listing
