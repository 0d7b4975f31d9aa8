"""manifest.json, the file that makes a dataset exist."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from pipeline.base import storage
from pipeline.base.errors import InputError
from pipeline.base.stored_json import dump_json, parse_json
from pipeline.base.versions import check_format_version
from pipeline.dataset.settings import Settings
from pipeline.sampling.vocabulary import SpecialTokens

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
TOKENIZER = "tokenizer.json"
SPLITS = ("train", "validation")


@dataclass(frozen=True)
class Shard:
    path: str
    records: int
    bytes: int
    sha256: str


def shard_name(split: str, number: int, count: int) -> str:
    return f"{split}-{number:05d}-of-{count:05d}.tfrecord"


@dataclass(frozen=True)
class Manifest:
    settings: Settings
    sources: dict[str, Any]  # The flags that named and described the input; stored among the settings.
    vocab_size: int
    special_tokens: SpecialTokens
    stats: dict[str, Any]
    splits: dict[str, list[Shard]]
    tokenizer_sha256: str | None = None
    build_id: str | None = None

    def records(self, split: str) -> int:
        return sum(shard.records for shard in self.splits.get(split, []))

    def shards(self, split: str) -> list[Shard]:
        """The shards of a split that hold records. Refuses a split that has none."""
        if not self.records(split):
            filled = " or ".join(name for name in self.splits if self.records(name))
            cure = ", or build again with a larger --validation-fraction" if split == "validation" else ""
            raise InputError(f"The dataset has no {split!r} rows. Use the split {filled}{cure}.")
        return [shard for shard in self.splits[split] if shard.records]

    def files(self) -> list[str]:
        """Every file of the dataset but the manifest."""
        return [TOKENIZER, *(shard.path for shards in self.splits.values() for shard in shards)]

    def to_json(self) -> bytes:
        splits = {
            name: {"records": self.records(name), "shards": [asdict(shard) for shard in shards]}
            for name, shards in self.splits.items()
        }
        return dump_json(
            {
                "format_version": FORMAT_VERSION,
                "sequence_length": self.settings.sequence_length,
                "vocab_size": self.vocab_size,
                "compression": self.settings.compression,
                "special_tokens": asdict(self.special_tokens),
                "tokenizer_sha256": self.tokenizer_sha256,
                "build_id": self.build_id,
                "settings": asdict(self.settings) | self.sources,
                "stats": self.stats,
                "splits": splits,
            }
        )

    @staticmethod
    def from_json(content: bytes, where: str) -> "Manifest":
        stored = parse_json(content, where)
        try:
            check_format_version(stored["format_version"], FORMAT_VERSION, where)
            settings = Settings.pick(stored["settings"] | stored)
            manifest = Manifest(
                settings,
                {name: value for name, value in stored["settings"].items() if name not in vars(settings)},
                stored["vocab_size"],
                SpecialTokens(**stored["special_tokens"]),
                stored["stats"],
                {
                    name: [Shard(s["path"], s["records"], s["bytes"], s["sha256"]) for s in split["shards"]]
                    for name, split in stored["splits"].items()
                },
                stored.get("tokenizer_sha256"),
                stored.get("build_id"),
            )
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f"{where} is not a whole maskmill manifest ({error!r}). Name another folder, or restore it."
            ) from None
        for path in manifest.files():  # --overwrite deletes these.
            if path.startswith("/") or ".." in path.split("/"):
                raise InputError(f"{where} lists {path}, which is outside the dataset. Restore the file.")
        return manifest


def read_manifest(
    folder: str,
    exists: Callable[[str], bool] = storage.exists,
    read: Callable[[str], bytes] = storage.read_bytes,
) -> Manifest:
    path = storage.join(folder, MANIFEST)
    if not exists(path):
        raise InputError(
            f"{folder} is not a finished dataset: it has no {MANIFEST}. Make one with `maskmill-data build`."
        )
    return Manifest.from_json(read(path), path)
