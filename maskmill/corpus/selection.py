"""Which of the files that --input reaches belong to the corpus."""

import os
import re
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
_ABOUT_THE_CORPUS = re.compile(
    r"(?i)(README|LICEN[CS]E|COPYING)([-.][\w.-]{1,12})?|CITATION\.(cff|bib)|dataset_(infos?|dict)\.json"
)
_BESIDE_SAVED_ARROW = re.compile(r"state\.json|cache-\w+\.arrow")
_HELD_OUT = re.compile(r"(?<![^/_.-])(test|validation|valid|dev)(?![^/_.-])")
_TRAIN = re.compile(r"(?<![^/_.-])train(?![^/_.-])")
_LISTED = 10


@dataclass
class Listing:
    sizes: dict[str, int] = field(default_factory=dict)
    passed_over: set[str] = field(default_factory=set)
    excluded: set[str] = field(default_factory=set)

    def add(self, found: dict[str, int], root: str, exclude: Sequence[str]) -> None:
        """The files of one --input, which lie under `root`. A README counts if READMEs are all there is."""
        about = {path for path in found if _is_about_the_corpus(path, found)}
        for path, size in found.items():
            if any(_matches(path, root, glob) for glob in exclude):
                self.excluded.add(path)
            elif path in about and len(about) < len(found):
                self.passed_over.add(path)
            else:
                self.sizes[path] = size


def _is_about_the_corpus(path: str, found: dict[str, int]) -> bool:
    folder, _, name = path.rpartition("/")
    if _BESIDE_SAVED_ARROW.fullmatch(name):
        return f"{folder}/dataset_info.json" in found
    return bool(_ABOUT_THE_CORPUS.fullmatch(name))


def _matches(path: str, root: str, glob: str) -> bool:
    """A glob names a file or folder anywhere below `root`, or a path as --input would."""
    below, whole = PurePosixPath(path.removeprefix(root).lstrip("/")), PurePosixPath("/" + path.lstrip("/"))
    anywhere, anchored = glob.removeprefix("**/"), "/" + storage.absolute(glob).lstrip("/")
    anywhere = anywhere if PurePosixPath(anywhere).parts else "/"  # Such as `.`, which `match` refuses.
    return any(each.match(anywhere) for each in (below, *below.parents[:-1])) or any(
        each.match(anchored) for each in (whole, *whole.parents[: len(below.parts)])
    )


def _some(paths: Sequence[str]) -> str:
    return ", ".join(paths[:_LISTED]) + (
        f" and {len(paths) - _LISTED:,} more" if len(paths) > _LISTED else ""
    )


def log_selection(listing: Listing, exclude: Sequence[str]) -> None:
    if passed_over := sorted(listing.passed_over - listing.sizes.keys()):
        log.info(f"Passed over, as not part of the corpus: {_some(passed_over)}")
    if listing.excluded:
        log.info(f"Left out by --exclude: {_some(sorted(listing.excluded))}")
    elif exclude:
        log.warning(f"--exclude {' '.join(exclude)} matches no file of the corpus.")
    common = os.path.commonprefix(list(listing.sizes)).rpartition("/")[0]  # noqa: RUF071 (URLs too)
    names = {path: path.removeprefix(common) for path in listing.sizes}
    held_out = {path: found for path, name in names.items() if (found := _HELD_OUT.search(name))}
    if held_out and any(_TRAIN.search(name) for path, name in names.items() if path not in held_out):
        globs = " ".join(sorted({_glob_for(found) for found in held_out.values()}))
        log.warning(
            f"A held-out split would be trained on: {_some(list(held_out))}. To leave it out, add "
            f"--exclude {globs}."
        )


def _glob_for(split: re.Match[str]) -> str:
    before, after = split.string[split.start() - 1], split.string[split.end() : split.end() + 1]
    return (
        "'" + ("" if before == "/" else f"*{before}") + split[0] + ("" if after in "/" else f"{after}*") + "'"
    )
