"""What a tagger was trained on, as hashes: enough to tell seen mentions from unseen, and to notice leaks."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.base import storage
from maskmill.base.stored_json import as_schema, dump_json, parse_json
from maskmill.base.terminal import log
from maskmill.text.splitting import SENTENCE_END

_FILE = "training_digest.json"
_SHORTEST_SENTENCE = 8  # Characters. Shorter ones repeat by chance.


def text_hash(text: str) -> str:
    """Returns a short hash. Whitespace doesn't count, so a file of words and its raw text agree."""
    return blake2b("".join(text.split()).encode(errors="replace"), digest_size=6).hexdigest()


def sentence_hashes(text: str) -> Iterator[str]:
    """Yields a hash of each sentence of a text that is long enough to tell."""
    for sentence in SENTENCE_END.split(text):
        sentence = sentence.strip().rstrip(".!?。। ")
        if len(sentence) >= _SHORTEST_SENTENCE:
            yield text_hash(sentence)


@dataclass(frozen=True)
class TrainingDigest:
    mentions: frozenset[str]
    sentences: frozenset[str]

    @staticmethod
    def of(*files: AnnotatedFile) -> "TrainingDigest":
        passages = [passage for file in files for passage in file.passages]
        mentions = (passage.text[span.start : span.end] for passage in passages for span in passage.spans)
        sentences = (sentence for passage in passages for sentence in sentence_hashes(passage.text))
        return TrainingDigest(frozenset(map(text_hash, mentions)), frozenset(sentences))

    def merged(self, other: "TrainingDigest") -> "TrainingDigest":
        return TrainingDigest(self.mentions | other.mentions, self.sentences | other.sentences)

    def save(self, model: str) -> None:
        lists = {name: sorted(hashes) for name, hashes in vars(self).items()}
        storage.write_bytes(storage.join(model, _FILE), dump_json(lists))

    @staticmethod
    def load(model: str) -> "TrainingDigest | None":
        """Reads it from a model's folder or its run's. Public and older taggers have none."""
        for path in (storage.join(model, _FILE), storage.join(model, "model", _FILE)):
            if storage.exists(path):
                return as_schema(parse_json(storage.read_bytes(path), path), TrainingDigest, path)
        return None

    def has_seen(self, mention: str) -> bool:
        return text_hash(mention) in self.mentions

    def sentences_seen(self, data: AnnotatedFile) -> float:
        """Returns the share of a file's sentences that were trained on."""
        sentences = TrainingDigest.of(data).sentences
        return len(sentences & self.sentences) / max(1, len(sentences))

    def warn_of_leaks(self, data: AnnotatedFile) -> None:
        sentences = [
            (key, passage.place) for passage in data.passages for key in sentence_hashes(passage.text)
        ]
        if places := [place for sentence, place in sentences if sentence in self.sentences]:
            log.warning(
                f"{len(places):,} of the {len(sentences):,} sentences scored from {data.path} are also in "
                f"the training text, the first at {places[0]}. They flatter the score: remove one copy."
            )
