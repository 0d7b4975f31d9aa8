"""What a tagger was trained on, as hashes: enough to tell seen mentions from unseen, and to notice leaks.

Anyone can test a guessed name against the hashes, so they stay in the run's folder and never ship.
"""

import io
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, fields
from hashlib import blake2b
from itertools import pairwise
from zipfile import BadZipFile

import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import as_schema, parse_json
from maskmill.base.terminal import log
from maskmill.base.versions import check_format_version
from maskmill.tagging.export_index import RELEASED_DIGEST
from maskmill.text.sentences import sentence_starts

SEEN_TEXT = "seen_text.npz"
FORMAT_VERSION = 1
_SHORTEST_SENTENCE = 8  # Characters. Shorter ones repeat by chance.


def text_hash(text: str) -> int:
    """Returns a short hash. Whitespace doesn't count, so a file of words and its raw text agree."""
    return int.from_bytes(blake2b("".join(text.split()).encode(errors="replace"), digest_size=6).digest())


def _without_stop(sentence: str) -> str:
    return sentence.strip().rstrip(".!?。। ")


def sentence_hash(sentence: str) -> int:
    return text_hash(_without_stop(sentence))


def hashed_sentences(text: str) -> Iterator[tuple[int, int, int]]:
    """Yields the start, the end and the hash of each sentence of a text that is long enough to tell."""
    for start, end in pairwise([0, *sentence_starts(text), len(text)]):
        sentence = _without_stop(text[start:end])
        if len(sentence) >= _SHORTEST_SENTENCE:
            yield start, end, text_hash(sentence)


def sentence_hashes(text: str) -> list[int]:
    return [key for _, _, key in hashed_sentences(text)]


class Hashes:
    """A set of hashes that takes eight bytes for each."""

    def __init__(self, hashes: Iterable[int] = ()) -> None:
        self.array = np.unique(hashes if isinstance(hashes, np.ndarray) else np.fromiter(hashes, np.int64))

    def __contains__(self, key: int) -> bool:
        at = self.array.searchsorted(key)
        return bool(at < len(self.array) and self.array[at] == key)

    def __or__(self, other: "Hashes") -> "Hashes":
        return Hashes(np.concatenate([self.array, other.array]))


def read_from_run(model: str, name: str) -> tuple[bytes, str] | None:
    """Returns the content and the path of a file of the run that `model` is, or is the model of."""
    parent, _, last = storage.absolute(model).rstrip("/").rpartition("/")
    for folder in [model, parent] if last == "model" else [model]:
        if (content := storage.read_in(folder, name)) is not None:
            return content, storage.join(folder, name)
    return None


@dataclass(frozen=True)
class _ReleasedDigest:
    mentions: list[str]
    sentences: list[str]

    def __post_init__(self) -> None:
        if any(len(bytes.fromhex(key)) != 6 for key in self.mentions + self.sentences):
            raise ValueError("a hash must have 12 hexadecimal digits")

    def migrated(self) -> "SeenText":
        mentions = Hashes(int(key, 16) for key in self.mentions)
        return SeenText(mentions, Hashes(int(key, 16) for key in self.sentences))


@dataclass(frozen=True)
class SeenText:
    mentions: Hashes = field(default_factory=Hashes)  # Of annotation files.
    sentences: Hashes = field(default_factory=Hashes)  # Of annotation files.
    corpus_sentences: Hashes = field(default_factory=Hashes)  # Of labelled corpora.

    @staticmethod
    def of(*files: AnnotatedFile) -> "SeenText":
        passages = [passage for file in files for passage in file.passages]
        mentions = (passage.text[span.start : span.end] for passage in passages for span in passage.spans)
        sentences = (key for passage in passages for key in sentence_hashes(passage.text))
        return SeenText(Hashes(map(text_hash, mentions)), Hashes(sentences))

    def __or__(self, other: "SeenText") -> "SeenText":
        return SeenText(
            self.mentions | other.mentions,
            self.sentences | other.sentences,
            self.corpus_sentences | other.corpus_sentences,
        )

    def to_bytes(self) -> bytes:
        file = io.BytesIO()
        arrays = {name: hashes.array for name, hashes in vars(self).items()}
        np.savez(file, format_version=FORMAT_VERSION, **arrays)
        return file.getvalue()

    @staticmethod
    def from_bytes(content: bytes, path: str) -> "SeenText":
        try:
            arrays = dict(np.load(io.BytesIO(content)))
            version = int(arrays["format_version"])
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise InputError(f"{path} is damaged. Restore it, or delete it.") from None
        check_format_version(version, FORMAT_VERSION, path)
        return SeenText(*(Hashes(arrays[each.name]) for each in fields(SeenText)))

    @staticmethod
    def load(model: str) -> "SeenText | None":
        """Returns the record of the run that `model` is, or lies in. Away from its run, a model has none."""
        if found := read_from_run(model, SEEN_TEXT):
            return SeenText.from_bytes(*found)
        for folder in (model, storage.join(model, "model")):
            if (content := storage.read_in(folder, RELEASED_DIGEST)) is not None:
                path = storage.join(folder, RELEASED_DIGEST)
                return as_schema(parse_json(content, path), _ReleasedDigest, path).migrated()
        return None

    def has_mention(self, mention: str) -> bool:
        return text_hash(mention) in self.mentions

    def share_seen(self, data: AnnotatedFile) -> float:
        """Returns the share of a file's distinct sentences whose annotations were trained on."""
        sentences = SeenText.of(data).sentences.array
        return np.isin(sentences, self.sentences.array).sum() / max(1, len(sentences))

    def warn_of_leaks(self, data: AnnotatedFile, model: str, among: Container[int] | None = None) -> None:
        """Warns of a file's sentences that were trained on, or of those of them that are `among` some."""
        sentences = [(key, each.place) for each in data.passages for key in sentence_hashes(each.text)]
        trained_on = self.sentences | self.corpus_sentences
        places = [place for key, place in sentences if key in trained_on and (among is None or key in among)]
        if places:
            log.warning(
                f"{len(places):,} of the {len(sentences):,} sentences scored from {data.path} are also in "
                f"the training text of {model}, the first at {places[0]}. They flatter its score."
            )
