"""What manifest.json may hold. A manifest is checked against this as it is read."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, Required, TypedDict

from msgspec import Meta

from maskmill.base.stored_json import RelativePath
from maskmill.outputs.origin import Origin
from maskmill.outputs.spec import Fingerprint
from maskmill.sampling.vocabulary import SpecialTokens

Count = Annotated[int, Meta(ge=0, le=2**62)]


@dataclass(frozen=True)
class Shard:
    """A file of records: rows, or lines about dropped documents."""

    path: RelativePath
    records: Count
    bytes: Count
    sha256: str

    @property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.bytes, self.sha256)


@dataclass(frozen=True)
class DroppedDocument:
    id: str
    reason: str
    kept: str | None  # For a duplicate, the id of the document that was kept.
    opening: str

    def as_row(self) -> dict[str, str]:
        """A line of `dropped/*.jsonl`."""
        return {"id": self.id, "reason": self.reason} | ({} if self.kept is None else {"kept": self.kept})


@dataclass(frozen=True)
class Dropped:
    files: list[Shard] = field(default_factory=list)
    examples: list[DroppedDocument] = field(default_factory=list)


class SkippedExample(TypedDict):
    path: str
    line: int
    reason: str


class SampledNgrams(TypedDict):
    total: Count
    repeated: Count
    validation: Count
    validation_in_train: Count


class Stats(TypedDict, total=False):
    documents: Required[Count]
    tokens: Required[Count]
    tokens_dropped: Required[Count]
    unknown_tokens: Required[Count]
    skipped: Required[Count]
    empty_documents: Count
    duplicate_documents: Count
    dropped_documents: dict[str, Count]
    dropped_lines: Count
    tokens_written: Count
    inner_separators: Count
    negatives: Count
    same_document_negatives: Count
    sampled_ngrams: SampledNgrams
    files: dict[str, Count]
    files_cut_at_line_ends: Count
    hard_wrapped_files: Count
    skipped_files: Count
    skipped_examples: list[SkippedExample]


@dataclass(frozen=True)
class Split:
    shards: list[Shard]


@dataclass(frozen=True)
class Build:
    """What one run of `build` added to a dataset."""

    shards: dict[str, Count]  # How many of each split's list, which is in the order of the builds.
    partitions: Annotated[int, Meta(gt=0, le=2**32)]  # Of its files in `history/`.


@dataclass(frozen=True)
class StoredManifest:
    sequence_length: int
    vocab_size: Annotated[int, Meta(gt=0, le=2**32)]
    compression: Literal["none", "gzip"]
    special_tokens: SpecialTokens
    settings: dict[str, Any]
    stats: Stats
    splits: dict[str, Split]
    tokenizer_sha256: str | None = None
    build_id: str | None = None
    document_hashes: str | None = None
    dropped: Dropped = field(default_factory=Dropped)
    origin: Origin | None = None
    builds: list[Build] = field(default_factory=list)
    history: list[Shard] = field(default_factory=list)
