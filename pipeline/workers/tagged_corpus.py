"""What `maskmill-data tag` leaves: JSON Lines of entities, and the summary that makes them whole."""

from dataclasses import asdict, dataclass
from typing import Any

from maskmill.base.staging import Product
from maskmill.base.stored_json import as_schema, dump_json, parse_json
from maskmill.base.versions import check_format_version

FORMAT_VERSION = 1
SUMMARY = "summary.json"


def part_name(number: int, count: int) -> str:
    return f"entities-{number:05d}-of-{count:05d}.jsonl"


@dataclass(frozen=True)
class Summary:
    documents: int
    entities: int
    types: dict[str, int]
    parts: int
    settings: dict[str, Any]
    stats: dict[str, Any]  # Of reading, as in a dataset's manifest.
    format_version: int = FORMAT_VERSION
    build_id: str | None = None

    def files(self) -> list[str]:
        return [part_name(number, self.parts) for number in range(self.parts)]

    def to_json(self) -> bytes:
        return dump_json(asdict(self))

    @staticmethod
    def from_json(content: bytes, where: str) -> "Summary":
        stored = parse_json(content, where)
        summary = as_schema(stored, Summary, where)
        check_format_version(summary.format_version, FORMAT_VERSION, where)
        return summary


# Readers take every *.jsonl in the folder, so any other would pass for a part.
TAGGED_CORPUS = Product("a tagged corpus", SUMMARY, Summary.from_json, r".*\.jsonl")
