"""Dividing a corpus into tasks for the workers, without reading more than a sample of it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.base.terminal import log
from maskmill.corpus.input_file import InputFile, open_input
from maskmill.corpus.layout import FileLayout, find_layout
from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.problems import BadRow
from maskmill.corpus.ranges import Range
from maskmill.corpus.readers.table import TABLE_SUFFIX
from maskmill.corpus.selection import Listing, log_selection
from maskmill.corpus.tally import Problem

_SAMPLED_FILES = 64
_ARCHIVE_EXPANSION = 4  # Bytes of text for each stored byte.
_PARQUET_EXPANSION = 2
_SMALLEST_TASK = 1 << 20  # Bytes of text.
_LARGEST_TASK = 64 << 20
_TASKS_PER_WORKER = 16  # Enough that the workers finish at about the same time.
_MAX_FILES_PER_TASK = 1000

Task = tuple[Range, ...]
"""What one worker reads in one go."""
LayoutFinder = Callable[[InputFile, CorpusOptions], FileLayout]


@dataclass(frozen=True)
class Plan:
    tasks: list[Task]
    text_bytes: int  # An estimate, where files are compressed.


def _sample_layouts(paths: list[str], options: CorpusOptions, find: LayoutFinder) -> dict[str, FileLayout]:
    """Detect the format of some of the files now, which finds most mistakes before any long work."""
    layouts = {}
    for path in paths[:: max(1, ceil_div(len(paths), _SAMPLED_FILES))]:
        try:
            with open_input(path, options.encoding) as file:
                layouts[path] = find(file, options)
        except BadRow as bad:
            if options.on_error == "fail":
                raise Problem(path, 0, bad).as_error() from None
    return layouts


def _warn_of_plain_files(layouts: dict[str, FileLayout], options: CorpusOptions) -> None:
    """Warn if a file is read as plain text although a flag or its name suggests that it has fields."""
    plain = [path for path, layout in layouts.items() if not layout.reader.has_fields]
    if plain and options.id_field:
        log.warning(f"{plain[0]} has no fields for --id-field, so its documents are named by their position.")
    named_as_tables = list(filter(TABLE_SUFFIX.search, plain))
    if named_as_tables and options.format == "auto":
        log.warning(
            f"Found no table in {named_as_tables[0]}, so all of it is read as text. Name its text column "
            "with --text-field, or say --format text."
        )


def _expansion(layout: FileLayout) -> int:
    if layout.is_compressed:
        return _ARCHIVE_EXPANSION
    return _PARQUET_EXPANSION if layout.reader.has_row_groups else 1


def _estimate_text_bytes(sizes: dict[str, int], layouts: dict[str, FileLayout]) -> dict[str, float]:
    """Estimate each file's bytes of text. A file that wasn't sampled is taken to be like the average."""
    expansions = {path: _expansion(layout) for path, layout in layouts.items()}
    average = sum(expansions.values()) / len(expansions) if expansions else 1
    return {path: size * expansions.get(path, average) for path, size in sizes.items()}


def files_to_read(listing: Listing, options: CorpusOptions) -> dict[str, int]:
    """Return the size of each file that can hold a document, the largest first."""
    keeps_empty_files = options.documents == "file" and options.format in ("auto", "text")
    largest_first = sorted(listing.sizes.items(), key=lambda item: (-item[1], item[0]))
    return {path: size for path, size in largest_first if size or keeps_empty_files}


def plan_tasks(
    listing: Listing,
    options: CorpusOptions,
    workers: int,
    smallest: int = _SMALLEST_TASK,
    find: LayoutFinder = find_layout,
) -> Plan:
    """Split large files into ranges and group small ones, so that the tasks are of similar size."""
    sizes = files_to_read(listing, options)
    if not sizes:
        raise InputError(
            "The corpus is empty: --input holds no file with any content. Check it, and --exclude."
        )
    layouts = _sample_layouts([path for path, size in sizes.items() if size], options, find)
    _warn_of_plain_files(layouts, options)
    text_bytes = _estimate_text_bytes(sizes, layouts)
    total_bytes = int(sum(text_bytes.values()))
    target = min(max(total_bytes // (workers * _TASKS_PER_WORKER), smallest), _LARGEST_TASK)

    tasks: list[list[Range]] = []
    task_bytes = 0.0
    for path, size in sizes.items():
        layout = layouts.get(path)
        may_split = layout is None or layout.is_splittable
        range_count = max(1, round(text_bytes[path] / target)) if may_split else 1
        for number in range(range_count):
            if not tasks or task_bytes >= 0.75 * target or len(tasks[-1]) >= _MAX_FILES_PER_TASK:
                tasks.append([])
                task_bytes = 0
            start = size * number // range_count
            end = size * (number + 1) // range_count
            tasks[-1].append(Range(path, size, start, end, layout))
            task_bytes += text_bytes[path] / range_count
    return Plan([tuple(task) for task in tasks], total_bytes)


def plan_corpus(
    inputs: Iterable[str], options: CorpusOptions, workers: int, output: str | None = None
) -> Plan:
    """List the files of `inputs`, leaving out the folder `output`, and divide them into tasks."""
    listing = list_files(inputs, output, options.exclude)
    log_selection(listing, options.exclude)
    return plan_tasks(listing, options, workers)
