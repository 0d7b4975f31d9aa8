"""Deciding which of the files that --input reaches belong to the corpus."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from maskmill.base import storage
from maskmill.base.terminal import log

# What systems, editors and export jobs leave beside a corpus.
CLUTTER = re.compile(
    r"\..*|__MACOSX|__pycache__|Thumbs\.db|desktop\.ini|~\$.*|.*~|.*\.crc"
    r"|_(SUCCESS|metadata|common_metadata|temporary|delta_log|started_.*|committed_.*)"
)
# Only the conventional names. A license-0001.txt or a licence.txt is as likely to be one of the documents.
_METADATA = re.compile(r"((?i:README)|LICEN[CS]E|COPYING)(\.(md|txt|rst))?|CITATION\.(cff|bib)")
_OF_DATASETS = re.compile(r"dataset_(infos?|dict)\.json")
_A_KIND_OF_DOCUMENT = 3  # With this many files of one such name, they are what the corpus is made of.
_BESIDE_SAVED_ARROW = re.compile(r"state\.json|cache-\w+\.arrow")
_HELD_OUT = re.compile(r"(?<![^/_.-])(test|validation|valid|dev)(?![^/_.-])")
_TRAIN = re.compile(r"(?<![^/_.-])train(?![^/_.-])")
_MAX_LISTED = 10


@dataclass
class Listing:
    """The size of each file of the corpus, and the paths that were skipped or excluded."""

    sizes: dict[str, int] = field(default_factory=dict)
    skipped: set[str] = field(default_factory=set)
    excluded: set[str] = field(default_factory=set)

    def add(self, found: dict[str, int], root: str, exclude: Sequence[str]) -> None:
        """Add the files of one --input, under `root`. Files such as a README count only if they are alone."""
        metadata = _metadata_among(found)
        for path, size in found.items():
            if any(_matches(path, root, glob) for glob in exclude):
                self.excluded.add(path)
            elif path in metadata and len(metadata) < len(found):
                self.skipped.add(path)
            else:
                self.sizes[path] = size


def _metadata_among(found: dict[str, int]) -> set[str]:
    """Return the paths of the files that are about the corpus, and not part of it."""
    names = Counter(path.rpartition("/")[2] for path in found)
    metadata = set()
    for path in found:
        folder, _, name = path.rpartition("/")
        is_beside_arrow = _BESIDE_SAVED_ARROW.fullmatch(name) and f"{folder}/dataset_info.json" in found
        is_about_corpus = _METADATA.fullmatch(name) and names[name] < _A_KIND_OF_DOCUMENT
        if is_beside_arrow or is_about_corpus or _OF_DATASETS.fullmatch(name):
            metadata.add(path)
    return metadata


def _matches(path: str, root: str, glob: str) -> bool:
    """Return whether an --exclude glob matches a file, or one of its folders below `root`.

    The glob may match at any depth, or as a whole path written as for --input.
    """
    relative = PurePosixPath(path.removeprefix(root).lstrip("/"))
    floating_glob = glob.removeprefix("**/")
    is_usable = bool(PurePosixPath(floating_glob).parts)  # `match` refuses a glob such as ".".
    if is_usable and any(each.match(floating_glob) for each in (relative, *relative.parents[:-1])):
        return True
    absolute = PurePosixPath("/" + path.lstrip("/"))
    anchored_glob = "/" + storage.absolute(glob).lstrip("/")
    return any(each.match(anchored_glob) for each in (absolute, *absolute.parents[: len(relative.parts)]))


def abbreviate(paths: Sequence[str]) -> str:
    """Return the first paths, and the number of the others."""
    listed = ", ".join(paths[:_MAX_LISTED])
    if len(paths) > _MAX_LISTED:
        listed += f" and {len(paths) - _MAX_LISTED:,} more"
    return listed


def log_selection(listing: Listing, exclude: Sequence[str]) -> None:
    """Log what was left out, and warn if a held-out split was not."""
    skipped = sorted(listing.skipped - listing.sizes.keys())
    with_text = [path for path in skipped if _METADATA.fullmatch(os.path.basename(path))]
    if with_text:
        log.info(
            f"Skipped, as about the corpus: {', '.join(with_text)}. To read one, name it in --input too."
        )
    if others := [path for path in skipped if path not in with_text]:
        log.info(f"Skipped, as not part of the corpus: {abbreviate(others)}")
    if listing.excluded:
        log.info(f"Left out by --exclude: {abbreviate(sorted(listing.excluded))}")
    elif exclude:
        log.warning(f"--exclude {' '.join(exclude)} matches no file of the corpus.")
    common = os.path.commonprefix(list(listing.sizes)).rpartition("/")[0]  # noqa: RUF071 (URLs too)
    names = {path: path.removeprefix(common) for path in listing.sizes}
    held_out = {path: found for path, name in names.items() if (found := _HELD_OUT.search(name))}
    if held_out and any(_TRAIN.search(name) for path, name in names.items() if path not in held_out):
        globs = " ".join(sorted({_glob_for(found) for found in held_out.values()}))
        log.warning(
            f"A held-out split would be trained on: {abbreviate(list(held_out))}. To leave it out, add "
            f"--exclude {globs}."
        )


def _glob_for(split: re.Match[str]) -> str:
    """Return a quoted glob for the paths that name a split as this one does, such as `'test-*'`."""
    before = split.string[split.start() - 1]
    after = split.string[split.end() : split.end() + 1]
    prefix = "" if before == "/" else f"*{before}"
    suffix = "" if after in ("", "/") else f"{after}*"
    return f"'{prefix}{split[0]}{suffix}'"
