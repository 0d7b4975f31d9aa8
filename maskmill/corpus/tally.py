"""Counts of what was read and what was skipped."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from maskmill.base.errors import InputError
from maskmill.corpus.input_file import open_input
from maskmill.corpus.problems import BadRow
from maskmill.corpus.selection import abbreviate

KEPT_EXAMPLES = 20
_REPEATED_IDS = "repeated_id_examples"
WITHOUT_TEXT = "files_without_text"  # A key of the stats, if there are such files.


@dataclass(frozen=True)
class Problem:
    """A bad row. Its line is counted from the byte `offset`, as the lines before that are slow to count."""

    path: str
    offset: int
    row: BadRow

    def line_in_file(self) -> int:
        """Return the line number in the whole file, which may take reading the file up to `offset`."""
        if not self.offset:
            return self.row.line
        with open_input(self.path, "latin-1") as file:
            file.end = self.offset
            blocks = iter(partial(file.text().read, 1 << 20), "")
            return self.row.line + sum(block.count("\n") for block in blocks)

    def as_json(self) -> dict[str, Any]:
        row = self.row
        return {"path": self.path, "line": self.line_in_file(), "reason": row.reason, "text": row.excerpt}

    def as_error(self) -> InputError:
        message = replace(self.row, line=self.line_in_file()).describe(self.path)
        return InputError(f"{message} To count it and go on, add --on-error skip.")


@dataclass
class Tally:
    """The counts of one task, or of several merged.

    They travel with the data, because not every runner has metrics, and retries would count twice.
    """

    counts: Counter[str] = field(default_factory=Counter)
    layouts: Counter[str] = field(default_factory=Counter)  # Files, by how they were read.
    problems: list[Problem] = field(default_factory=list)
    files_without_text: set[str] = field(default_factory=set)  # Not empty, yet with no document that has any.
    repeated_ids: set[str] = field(default_factory=set)  # Some that several documents have.

    @staticmethod
    def merge(tallies: Iterable["Tally"]) -> "Tally":
        """Return the sum of the tallies, which doesn't depend on their order."""
        total = Tally()
        for tally in tallies:
            total.counts.update(tally.counts)
            total.layouts.update(tally.layouts)
            total.files_without_text |= tally.files_without_text
            total.repeated_ids |= tally.repeated_ids
            problems = sorted(total.problems + tally.problems, key=lambda p: (p.path, p.offset, p.row.line))
            total.problems = problems[:KEPT_EXAMPLES]
        return total

    def as_stats(self) -> dict[str, Any]:
        """Return the `stats` of a manifest or a summary."""
        counts = {"documents": 0, "empty_documents": 0, "skipped": 0} | dict(sorted(self.counts.items()))
        examples = [problem.as_json() for problem in self.problems]
        stats = counts | {"files": dict(sorted(self.layouts.items())), "skipped_examples": examples}
        if self.repeated_ids:
            stats[_REPEATED_IDS] = sorted(self.repeated_ids)[:KEPT_EXAMPLES]
        return stats | ({WITHOUT_TEXT: sorted(self.files_without_text)} if self.files_without_text else {})


def merge_stats(all_stats: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Return the sum of several results of `Tally.as_stats`."""
    total = Tally()
    examples = []
    for stats in all_stats:
        total.counts.update({name: count for name, count in stats.items() if isinstance(count, int)})
        total.layouts.update(stats["files"])
        total.files_without_text.update(stats.get(WITHOUT_TEXT, ()))
        total.repeated_ids.update(stats.get(_REPEATED_IDS, ()))
        examples += stats["skipped_examples"]
    examples.sort(key=lambda example: (example["path"], example["line"]))
    return total.as_stats() | {"skipped_examples": examples[:KEPT_EXAMPLES]}


def reading_warnings(stats: dict[str, Any], kept_in: str | None = None) -> Iterator[str]:
    """Yield a sentence on the rows that were skipped, one on files with no text, and one on repeated ids.

    `kept_in` names the file that holds the stats.
    """
    more = f" More are in {kept_in}." if kept_in else ""
    for example in stats.get("skipped_examples", [])[:1]:
        files = stats.get("skipped_files", 0)
        yield (
            f"Skipped {stats['skipped'] - files:,} bad rows, and all or the rest of {files:,} files. The "
            f"first: {example['path']}, line {example['line']}: {example['reason']}.{more}"
        )
    if paths := stats.get(WITHOUT_TEXT):
        yield (
            f"No text was found in {abbreviate(paths)}. If there is some, name its field with --text-field, "
            f"or read all of it with --format text.{more}"
        )
    if ids := stats.get(_REPEATED_IDS):
        yield (
            f"{stats['repeated_ids']:,} documents have the id of another, such as {ids[0]!r}, so an id "
            f"doesn't tell which is meant. Give an --id-field whose values differ, or leave it out.{more}"
        )
