"""What `maskmill-data tag` leaves: JSON Lines of entities, and the summary that makes them whole."""

from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import RelativePath, as_schema, dump_json, parse_json
from maskmill.base.versions import check_format_version
from maskmill.outputs.origin import Origin, key_of
from maskmill.outputs.spec import Fingerprint, OutputSpec

FORMAT_VERSION = 2  # The newest. Only a corpus that has been appended to needs it.
SUMMARY = "summary.json"
_OF_LINKING = ("concepts", "concept_names", "unlinked")
_FIRST_READING_FLAGS = ("format", "documents", "text_field", "encoding", "id_field")


def part_name(number: int, total: int) -> str:
    """Return a part's name, which has the total of parts at the end of the run that wrote it."""
    return f"entities-{number:05d}-of-{total:05d}.jsonl"


@dataclass(frozen=True)
class TaggedSummary:
    documents: int
    entities: int
    types: dict[str, int]
    parts: int
    settings: dict[str, Any]
    stats: dict[str, Any]  # Of reading, as in a dataset's manifest.
    format_version: int = 1
    parts_before_appends: list[int] = field(default_factory=list)  # The number of parts before each one.
    written: dict[RelativePath, Fingerprint] = field(default_factory=dict)
    build_id: str | None = None
    origin: Origin | None = None
    # Only if the export links: see `ConceptCounts`.
    concepts: dict[str, int] | None = None
    concept_names: dict[str, str] | None = None
    unlinked: int | None = None
    # Release 1.3 stored these two in place of `origin`.
    input_checksums: dict[str, str] = field(default_factory=dict)
    settings_checksum: str | None = None

    def files(self) -> dict[str, Fingerprint]:
        return self.written

    def to_json(self) -> bytes:
        return dump_json(
            {
                name: value
                for name, value in asdict(self).items()
                if not name.endswith(("_checksum", "_checksums"))
                and not (name in _OF_LINKING and value is None)
            }
        )

    @staticmethod
    def from_json(content: bytes, where: str) -> "TaggedSummary":
        summary = as_schema(parse_json(content, where), TaggedSummary, where)
        check_format_version(summary.format_version, FORMAT_VERSION, where)
        return summary if summary.written else summary._migrated()

    def _migrated(self) -> "TaggedSummary":
        """Return a summary of release 1.3 with its parts' names and, if it recorded one, its origin."""
        totals = pairwise([0, *self.parts_before_appends, self.parts])
        names = [part_name(number, end) for start, end in totals for number in range(start, end)]
        flags = {name: self.settings.get(name) for name in ("min_score", *_FIRST_READING_FLAGS)}
        origin = Origin(flags, self.input_checksums) if self.settings_checksum else None
        return replace(self, written=dict.fromkeys(names, Fingerprint()), origin=origin)

    def check_unrecorded(self, folder: str, export_checksum: str) -> None:
        """Check what an origin and fingerprints would have, before a corpus of release 1.3 is appended to."""
        cure = "To tag everything again, use --overwrite in place of --append."
        reading = {name: self.settings.get(name) for name in _FIRST_READING_FLAGS}
        if self.settings_checksum not in (
            None,
            key_of(export_checksum, self.settings.get("min_score"), reading),
        ):
            raise InputError(f"{folder} was tagged with another model. {cure}")
        if Fingerprint() in self.written.values():
            rows = {
                name: storage.read_bytes(storage.join(folder, name)).count(b"\n") for name in self.written
            }
            if sum(rows.values()) != self.documents:
                raise InputError(
                    f"{folder} has {sum(rows.values()):,} rows for {self.documents:,} documents. Its "
                    f"shortest part is {min(rows, key=rows.__getitem__)}. Restore what has changed. {cure}"
                )


# Readers take every *.jsonl in the folder, so any other would pass for a part.
TAGGED_CORPUS = OutputSpec(
    "a tagged corpus", SUMMARY, TaggedSummary.from_json, r".*\.jsonl", is_appendable=True
)
