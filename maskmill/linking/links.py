"""links.json, the file of an export that holds all that linking needs."""

import msgspec

from maskmill.base.errors import InputError
from maskmill.base.versions import check_format_version

LINKS = "links.json"
FORMAT_VERSION = 1
THRESHOLD = 0.77  # Chosen on held-out mentions: see docs/benchmarks/linking.md.


class Target(msgspec.Struct, array_like=True, gc=False):
    """A concept that entities can be linked to."""

    id: str
    name: str
    type: str | None  # None serves all types.
    other_ids: tuple[str, ...]
    keys: list[str]  # Of its names in the lists, the preferred one first.
    mentions: dict[str, int]  # The keys of its mentions in annotations, and in how many passages each is.


class Links(msgspec.Struct):
    targets: list[Target]
    substitutes: dict[str, list[str]]
    common_words: list[str]  # Such as "disease", in a list of diseases.
    threshold: float = THRESHOLD
    format_version: int = FORMAT_VERSION

    def mentions(self) -> set[str]:
        """Return the keys of all that came from the text of annotations."""
        return {key for target in self.targets for key in target.mentions}

    def to_bytes(self) -> bytes:
        return msgspec.json.encode(self)

    @staticmethod
    def from_bytes(content: bytes, where: str) -> "Links":
        """Return what `to_bytes` stored. `where` names the file in an error."""
        try:
            version = msgspec.json.decode(content, type=_Versioned).format_version
            check_format_version(version, FORMAT_VERSION, where)
            return msgspec.json.decode(content, type=Links)
        except msgspec.DecodeError as error:
            raise InputError(
                f"{where} is damaged: {error}. Copy the export again, or make it anew."
            ) from None


class _Versioned(msgspec.Struct):
    format_version: int
