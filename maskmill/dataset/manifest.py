"""manifest.json, the file that makes a dataset exist."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import as_schema, dump_json, parse_json
from maskmill.base.versions import check_format_version
from maskmill.dataset.schema import Build, Dropped, Shard, StoredManifest
from maskmill.dataset.settings import Settings
from maskmill.outputs.folder import refuse_unfinished
from maskmill.outputs.origin import Origin
from maskmill.outputs.spec import Fingerprint, OutputSpec
from maskmill.sampling.vocabulary import SpecialTokens

FORMAT_VERSION = 3  # The newest. Only a dataset that has been appended to needs it, and isolated rows 2.
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"
DROPPED_FOLDER = "dropped"
HISTORY_FOLDER = "history"
SPLITS = ("train", "validation")
MANY_UNKNOWN = 0.02  # The share of unknown tokens above which a tokenizer doesn't suit a corpus.
LABELLED_KIND = "labelled_corpus"  # The `kind` in a manifest that `label` wrote. A dataset's has no such key.


def shard_name(split: str, number: int, count: int) -> str:
    return f"{split}-{number:05d}-of-{count:05d}.tfrecord"


def dropped_name(number: int, count: int) -> str:
    return f"{DROPPED_FOLDER}/{number:05d}-of-{count:05d}.jsonl"


def history_name(build: int, table: str, number: int, count: int) -> str:
    return f"{HISTORY_FOLDER}/{build}-{table}-{number:05d}-of-{count:05d}.bin"


def next_number(files: Sequence[Shard]) -> int:
    """Return the number of the first file that an append adds to these: the total in the last one's name."""
    total = re.search(r"-of-(\d+)", files[-1].path) if files else None
    return int(total[1]) if total else len(files)


@dataclass(frozen=True)
class Manifest:
    settings: Settings
    sources: dict[str, Any]  # The flags that named and described the input; stored among the settings.
    vocab_size: int
    special_tokens: SpecialTokens
    stats: dict[str, Any]
    splits: dict[str, list[Shard]]
    tokenizer_sha256: str | None = None
    dropped: Dropped = field(default_factory=Dropped)
    build_id: str | None = None
    document_hashes: str | None = None  # Only for a time window of a stream.
    origin: Origin | None = None
    builds: list[Build] = field(default_factory=list)
    history: list[Shard] = field(default_factory=list)  # What cleaning keeps for the next append.

    def records(self, split: str) -> int:
        return sum(shard.records for shard in self.splits.get(split, []))

    @property
    def padding_share(self) -> float:
        rows = sum(map(self.records, SPLITS))
        room = rows * self.settings.chunk_length - self.stats.get("inner_separators", 0)
        return (room - self.stats.get("tokens_written", room)) / max(1, rows * self.settings.sequence_length)

    @property
    def unknown_share(self) -> float:
        return self.stats.get("unknown_tokens", 0) / max(1, self.stats.get("tokens", 0))

    def shards(self, split: str) -> list[Shard]:
        """The shards of a split that hold records. Refuses a split that has none."""
        if not self.records(split):
            filled = " or ".join(name for name in self.splits if self.records(name))
            cure = ", or build again with a larger --validation-fraction" if split == "validation" else ""
            raise InputError(f"The dataset has no {split!r} rows. Use the split {filled}{cure}.")
        return [shard for shard in self.splits[split] if shard.records]

    def shards_by_build(self, split: str) -> list[list[Shard]]:
        """Return `shards`, in a list for each build that has any. Rows are shuffled only within a build."""
        if len(self.builds) < 2:
            return [self.shards(split)]
        shards = iter(self.shards(split))
        return [some for build in self.builds if (some := list(islice(shards, build.shards.get(split, 0))))]

    def as_of(self, builds: int) -> "Manifest":
        """Return the manifest with only the shards of the first `builds` builds."""
        kept = self.builds[:builds]
        splits = {
            split: shards[: sum(build.shards.get(split, 0) for build in kept)]
            for split, shards in self.splits.items()
        }
        return replace(self, splits=splits, builds=kept)

    def all_shards(self) -> list[Shard]:
        return [shard for shards in self.splits.values() for shard in shards]

    def files(self) -> dict[str, Fingerprint]:
        """Every file of the dataset but the manifest."""
        listed = {
            file.path: file.fingerprint for file in (*self.all_shards(), *self.dropped.files, *self.history)
        }
        return {TOKENIZER: Fingerprint(checksum=self.tokenizer_sha256)} | listed

    def to_json(self) -> bytes:
        splits = {
            name: {"records": self.records(name), "shards": [asdict(shard) for shard in shards]}
            for name, shards in self.splits.items()
        }
        return dump_json(
            {
                "format_version": 3 if len(self.builds) > 1 else 2 if self.settings.isolate else 1,
                "sequence_length": self.settings.sequence_length,
                "vocab_size": self.vocab_size,
                "compression": self.settings.compression,
                "special_tokens": asdict(self.special_tokens),
                "tokenizer_sha256": self.tokenizer_sha256,
                "build_id": self.build_id,
                "settings": asdict(self.settings) | self.sources,
                "stats": self.stats,
                "splits": splits,
                "dropped": asdict(self.dropped),
                "builds": list(map(asdict, self.builds)),
                "history": list(map(asdict, self.history)),
                "origin": self.origin and asdict(self.origin),
            }
            | ({} if self.document_hashes is None else {"document_hashes": self.document_hashes})
        )

    @staticmethod
    def from_json(content: bytes, where: str) -> "Manifest":
        return Manifest.from_stored(parse_json(content, where), where)

    @staticmethod
    def from_stored(parsed: dict[str, Any], where: str) -> "Manifest":
        if parsed.get("kind") == LABELLED_KIND:
            raise InputError(
                f"{where} describes a labelled corpus, which `maskmill-data label` wrote for "
                "`maskmill-train ner-train --train`. For pre-training, use `maskmill-data build`'s output."
            )
        if "format_version" not in parsed:
            raise InputError(
                f"{where} has no format_version, so it is no maskmill manifest. Name another folder."
            )
        check_format_version(parsed["format_version"], FORMAT_VERSION, where)
        stored = as_schema(parsed, StoredManifest, where)
        layout = {"sequence_length": stored.sequence_length, "compression": stored.compression}
        try:
            settings = Settings.pick(stored.settings | layout)
        except InputError as error:
            raise InputError(f"{where} is damaged: {error} Fix that, or restore the file.") from None
        if not all(0 <= id < stored.vocab_size for id in vars(stored.special_tokens).values()):
            raise InputError(
                f"{where} is damaged: its special_tokens lie outside vocab_size. Restore the file."
            )
        if not any(shard.records for split in stored.splits.values() for shard in split.shards):
            raise InputError(f"{where} is damaged: its splits list no records. Restore the file.")
        for name, split in stored.splits.items():
            if stored.builds and sum(build.shards.get(name, 0) for build in stored.builds) != len(
                split.shards
            ):
                raise InputError(f"{where} is damaged: its builds and its splits disagree. Restore the file.")
        return Manifest(
            settings,
            {name: value for name, value in stored.settings.items() if name not in vars(settings)},
            stored.vocab_size,
            stored.special_tokens,
            parsed["stats"],
            {name: split.shards for name, split in stored.splits.items()},
            stored.tokenizer_sha256,
            stored.dropped,
            stored.build_id,
            stored.document_hashes,
            stored.origin,
            stored.builds,
            stored.history,
        )


DATASET = OutputSpec(
    "a dataset",
    MANIFEST,
    Manifest.from_json,
    rf"{TOKENIZER}|((train|validation)-|.*/.*)\d{{5,}}-of-\d{{5,}}\.(tfrecord|jsonl|bin)",
    subfolders=f"{DROPPED_FOLDER}|{HISTORY_FOLDER}",
    worker_files=(TOKENIZER,),
    is_appendable=True,
    may_change_on_append=("shards",),
)


def read_manifest(folder: str) -> Manifest:
    if (content := storage.read_in(folder, MANIFEST)) is None:
        refuse_unfinished(folder)
        raise InputError(
            f"{folder} is not a finished dataset: it has no {MANIFEST}. Make one with `maskmill-data build`."
        )
    return Manifest.from_json(content, storage.join(folder, MANIFEST))
