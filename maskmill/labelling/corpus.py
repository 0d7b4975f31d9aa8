"""The folder that `maskmill-data label` writes: a manifest, a tokenizer, and shards of labelled sentences."""

import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

import msgspec

from maskmill.annotations.tags import iob2_labels
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import as_schema, dump_json, parse_json
from maskmill.base.versions import check_format_version
from maskmill.dataset.manifest import LABELLED_KIND, MANIFEST, TOKENIZER
from maskmill.dataset.schema import Count, Shard
from maskmill.dataset.tfrecord import read_shard
from maskmill.outputs.origin import Origin
from maskmill.outputs.spec import Fingerprint, OutputSpec
from maskmill.tagging.settings import Crossings

FORMAT_VERSION = 1


@dataclass(frozen=True)
class LabelCounts:
    """How much was labelled. Adding two gives the counts of both texts together."""

    documents: Count = 0
    sentences: Count = 0  # One record each.
    words: Count = 0
    tokens: Count = 0
    entities: Count = 0  # The teacher's, and the term matches that touch none of them.
    term_matches: Count = 0
    longest_tokens: Count = 0  # Of any one record.
    longest_words: Count = 0

    def __add__(self, other: "LabelCounts") -> "LabelCounts":
        combined = {}
        for name, count in vars(self).items():
            combine = max if name.startswith("longest") else sum
            combined[name] = combine([count, getattr(other, name)])
        return LabelCounts(**combined)


@dataclass(frozen=True)
class LabelledManifest:
    """The content of a labelled corpus's manifest.json."""

    types: list[str]  # Sorted.
    teacher_types: list[str]  # Those of `types` that the teacher labels. Empty without a teacher.
    term_types: list[str]  # Those that the term list labels.
    tokenizer_sha256: str
    stats: LabelCounts
    splits: dict[str, list[Shard]]
    # In hexadecimal, a number whose bit i is set if token i occurs. A trainer updates only those embeddings.
    token_bits: Annotated[str, msgspec.Meta(pattern="^[0-9a-f]+$")]
    settings: dict[str, Any] = field(default_factory=dict)  # The command's flags, for the record.
    reading_stats: dict[str, Any] = field(default_factory=dict)  # As in a dataset's manifest.
    build_id: str | None = None
    crossings: Crossings = field(default_factory=dict)  # The teacher's, for its student.
    origin: Origin | None = None
    sample_limits: dict[str, Count] = field(default_factory=dict)  # Of each file that only has a `Sample`.

    @property
    def labels(self) -> list[str]:
        """The IOB2 labels that the teacher's probabilities are for."""
        return iob2_labels(self.types)

    @property
    def token_ids(self) -> list[int]:
        """The ids that occur in the records."""
        bits = f"{int(self.token_bits, 16):b}"
        return [token_id for token_id, bit in enumerate(reversed(bits)) if bit == "1"]

    def records(self, split: str) -> int:
        return sum(shard.records for shard in self.shards(split))

    def shards(self, split: str) -> list[Shard]:
        """Return the shards of a split that hold records. A small corpus may have none for validation."""
        return [shard for shard in self.splits.get(split, []) if shard.records]

    def all_shards(self) -> list[Shard]:
        return [shard for shards in self.splits.values() for shard in shards]

    def files(self) -> dict[str, Fingerprint]:
        """Return every file of the corpus but the manifest."""
        shards = {shard.path: shard.fingerprint for shard in self.all_shards()}
        return {TOKENIZER: Fingerprint(checksum=self.tokenizer_sha256)} | shards

    def to_json(self) -> bytes:
        return dump_json({"kind": LABELLED_KIND, "format_version": FORMAT_VERSION} | asdict(self))

    @staticmethod
    def from_json(content: bytes, where: str) -> "LabelledManifest":
        parsed = parse_json(content, where)
        if parsed.get("kind") != LABELLED_KIND:
            raise InputError(f"{where} was not written by `maskmill-data label`. Name another folder.")
        check_format_version(parsed.get("format_version"), FORMAT_VERSION, where)
        manifest = as_schema(parsed, LabelledManifest, where)
        if manifest.types != sorted({*manifest.teacher_types, *manifest.term_types}):
            raise InputError(f"{where} is damaged: its lists of types disagree. Restore the file.")
        return manifest


LABELLED_CORPUS = OutputSpec(
    "a labelled corpus",
    MANIFEST,
    LabelledManifest.from_json,
    rf"{TOKENIZER}|(train|validation)-\d{{5,}}-of-\d{{5,}}\.tfrecord",
    worker_files=(TOKENIZER,),
    is_appendable=True,
    may_change_on_append=("max_words",),
)


def is_labelled_corpus(path: str | os.PathLike[str]) -> bool:
    """Return whether `path` is a folder that `label` has finished."""
    content = storage.read_in(os.fspath(path), MANIFEST)
    # A search, unlike parsing, also knows a damaged manifest, and skips a user's own of any form.
    return content is not None and bool(re.search(rf'"kind":\s*"{LABELLED_KIND}"'.encode(), content))


@dataclass(frozen=True)
class LabelledCorpus:
    folder: str
    manifest: LabelledManifest

    @staticmethod
    def open(folder: str) -> "LabelledCorpus":
        content = storage.read_in(folder, MANIFEST)
        if content is None:
            raise InputError(
                f"{folder} is not a finished labelled corpus: it has no {MANIFEST}. "
                "Run `maskmill-data label` to make or finish it."
            )
        return LabelledCorpus(folder, LabelledManifest.from_json(content, storage.join(folder, MANIFEST)))

    def records(self, split: str) -> Iterator[bytes]:
        """Yield the serialized records of a split in stored order, with their checksums checked."""
        for shard in self.manifest.shards(split):
            yield from read_shard(self.folder, shard, "none")

    def check_shard_sizes(self) -> None:
        """Refuse a corpus with a shard that is missing or cut short."""
        for shard in self.manifest.all_shards():
            path = storage.join(self.folder, shard.path)
            if not storage.exists(path) or storage.size(path) != shard.bytes:
                raise InputError(f"{path} is missing or cut short. Copy it again, or run `label` again.")

    def fingerprint(self) -> str:
        """Tells whether a resumed run was given the same records."""
        checksum = zlib.crc32(ascii([self.manifest.types, self.manifest.all_shards()]).encode())
        return f"{self.manifest.stats.sentences} model-labelled sentences with checksum {checksum:08x}"
