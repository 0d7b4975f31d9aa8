"""Sharing a corpus out as tasks, without reading more than a sample of it."""

from collections.abc import Iterable
from dataclasses import dataclass

from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.corpus.input_file import open_input
from maskmill.corpus.layout import FileLayout, find_layout
from maskmill.corpus.listing import Listing, list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.ranges import Range
from maskmill.corpus.readers.header import TABLE_SUFFIX
from maskmill.corpus.selection import log_selection
from maskmill.corpus.tally import Problem

_SAMPLED_FILES = 64
_USUAL_INFLATION = 4
_SMALLEST_TASK, _LARGEST_TASK = 1 << 20, 64 << 20
_TASKS_PER_WORKER = 16  # Enough that the workers finish at about the same time.
_MOST_FILES_IN_A_TASK = 1000

Task = tuple[Range, ...]


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    text_bytes: int  # An estimate, where files are compressed.


def _sample_layouts(paths: list[str], options: CorpusOptions) -> dict[str, FileLayout]:
    """Looking at some files now finds most mistakes before any long work."""
    layouts = {}
    for path in paths[:: ceil_div(len(paths), _SAMPLED_FILES)]:
        try:
            with open_input(path, options.encoding) as file:
                layouts[path] = find_layout(file, options)
        except BadRow as bad:
            if options.on_error == "fail":
                raise Problem(path, 0, bad).as_error() from None
    return layouts


def _warn_of_plain_files(layouts: dict[str, FileLayout], options: CorpusOptions) -> None:
    plain = [path for path, layout in layouts.items() if not layout.reader.has_fields]
    if plain and options.id_field:
        log.warning(f"{plain[0]} has no fields for --id-field, so its documents are named by their place.")
    if options.format == "auto" and (named := next(filter(TABLE_SUFFIX.search, plain), None)):
        log.warning(
            f"Found no table in {named}, so all of it is read as text. Name its text column with "
            "--text-field, or say --format text."
        )


def _inflation(layout: FileLayout) -> int:
    return _USUAL_INFLATION if layout.is_compressed else 2 if layout.reader.has_row_groups else 1


def plan_tasks(
    listing: Listing, options: CorpusOptions, workers: int, smallest: int = _SMALLEST_TASK
) -> Plan:
    """Large files are cut into ranges and small ones gathered, so that tasks are alike in size."""
    sizes = {path: size for path, size in listing.sizes.items() if size}
    if not sizes:
        raise InputError(
            "The corpus is empty: --input holds no file with any content. Check it, and --exclude."
        )
    paths = sorted(sizes, key=lambda path: (-sizes[path], path))  # Long tasks go first.
    layouts = _sample_layouts(paths, options)
    _warn_of_plain_files(layouts, options)
    usual = sum(map(_inflation, layouts.values())) / len(layouts) if layouts else 1
    inflation = {path: _inflation(layouts[path]) if path in layouts else usual for path in paths}
    text_bytes = int(sum(sizes[path] * inflation[path] for path in paths))
    target = min(max(text_bytes // (workers * _TASKS_PER_WORKER), smallest), _LARGEST_TASK)

    tasks: list[list[Range]] = []
    load = float(target)
    for path in paths:
        size, layout = sizes[path], layouts.get(path)
        parts = 1 if layout and not layout.is_splittable else max(1, round(size * inflation[path] / target))
        for part in range(parts):
            if load >= 0.75 * target or len(tasks[-1]) >= _MOST_FILES_IN_A_TASK:
                tasks.append([])
                load = 0
            tasks[-1].append(Range(path, size, size * part // parts, size * (part + 1) // parts, layout))
            load += size * inflation[path] / parts
    return Plan([tuple(task) for task in tasks], text_bytes)


def plan_corpus(
    inputs: Iterable[str],
    options: CorpusOptions,
    workers: int,
    output: str | None = None,
    smallest: int = _SMALLEST_TASK,
) -> Plan:
    listing = list_files(inputs, output, options.exclude)
    log_selection(listing, options.exclude)
    return plan_tasks(listing, options, workers, smallest)
