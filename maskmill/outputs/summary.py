"""An index for an output that has no format of its own: a job's counts, beside what its folder needs."""

from dataclasses import asdict, dataclass, field
from typing import Any

from maskmill.base.errors import InputError
from maskmill.base.stored_json import RelativePath, as_schema, dump_json, parse_json
from maskmill.base.versions import check_format_version
from maskmill.outputs.origin import Origin
from maskmill.outputs.spec import Fingerprint

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Summary:
    kind: str  # Tells one job's summary from another's.
    written: dict[RelativePath, Fingerprint]
    content: dict[str, Any] = field(default_factory=dict)  # Stored as keys beside the other fields.
    build_id: str | None = None
    origin: Origin | None = None

    def files(self) -> dict[str, Fingerprint]:
        return self.written

    def to_json(self) -> bytes:
        stored = asdict(self)
        return dump_json({"format_version": FORMAT_VERSION} | stored.pop("content") | stored)

    @staticmethod
    def from_json(kind: str, content: bytes, where: str) -> "Summary":
        """With `kind` bound by `partial`, this is the `parse` of an `OutputSpec`."""
        parsed = parse_json(content, where)
        if parsed.get("kind") != kind:
            raise InputError(f"{where} was not written by this command. Choose another --output.")
        check_format_version(parsed.pop("format_version", None), FORMAT_VERSION, where)
        own = {name: parsed.pop(name, None) for name in ("kind", "written", "build_id", "origin")}
        return as_schema(own | {"content": parsed}, Summary, where)
