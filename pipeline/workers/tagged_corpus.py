"""What `maskmill-data tag` leaves: JSON Lines of entities, and the summary that makes them whole."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

from maskmill.base.errors import InputError
from maskmill.base.staging import Product
from maskmill.base.stored_json import as_schema, dump_json, parse_json
from maskmill.base.versions import check_format_version
from maskmill.corpus.tally import Tally

FORMAT_VERSION = 2  # The newest. Only a corpus that has been appended to needs it.
SUMMARY = "summary.json"


@dataclass(frozen=True)
class Summary:
    documents: int
    entities: int
    types: dict[str, int]
    parts: int
    settings: dict[str, Any]
    stats: dict[str, Any]  # Of reading, as in a dataset's manifest.
    format_version: int = 1
    build_id: str | None = None
    input_checksums: dict[str, str] = field(default_factory=dict)  # Of each file that has been tagged.
    settings_checksum: str | None = None  # Of the model, and of the flags that shape the rows.
    parts_before_appends: list[int] = field(default_factory=list)  # The number of parts before each one.

    @staticmethod
    def empty() -> "Summary":
        return Summary(0, 0, {}, 0, {}, Tally().as_stats())

    def files(self) -> list[str]:
        """Returns the parts' names. Each holds the total of parts at the end of the run that wrote it."""
        totals = pairwise([0, *self.parts_before_appends, self.parts])
        return [
            f"entities-{part:05d}-of-{end:05d}.jsonl" for start, end in totals for part in range(start, end)
        ]

    def with_parts(self, count: int, stats: dict[str, Any], types: Counter[str]) -> "Summary":
        """Returns the summary with `count` more parts. `stats` and `types` are the new totals."""
        before_appends = [*self.parts_before_appends, self.parts] if self.parts else []
        return replace(
            self,
            documents=stats["documents"],
            entities=types.total(),
            types=dict(sorted(types.items())),
            parts=self.parts + count,
            stats=stats,
            format_version=2 if before_appends else 1,
            parts_before_appends=before_appends,
        )

    def check_append(self, output: str, settings_checksum: str, input_checksums: dict[str, str]) -> None:
        """Refuse to append unless the rows that are there would be the same if they were made now."""
        cure = "To tag everything again, use --overwrite in place of --append."
        if self.settings_checksum is None:
            raise InputError(f"{output} is from a release that didn't record what it had tagged. {cure}")
        if self.settings_checksum != settings_checksum:
            raise InputError(
                f"{output} was tagged with another model or other flags. See its {SUMMARY}. {cure}"
            )
        for path, checksum in self.input_checksums.items():
            if path not in input_checksums:
                raise InputError(f"{path} is tagged in {output}, but is no longer among the input. {cure}")
            if input_checksums[path] != checksum:
                raise InputError(f"{path} has changed since it was tagged in {output}. {cure}")

    def to_json(self) -> bytes:
        return dump_json(asdict(self))

    @staticmethod
    def from_json(content: bytes, where: str) -> "Summary":
        summary = as_schema(parse_json(content, where), Summary, where)
        check_format_version(summary.format_version, FORMAT_VERSION, where)
        return summary


# Readers take every *.jsonl in the folder, so any other would pass for a part.
TAGGED_CORPUS = Product("a tagged corpus", SUMMARY, Summary.from_json, r".*\.jsonl")
