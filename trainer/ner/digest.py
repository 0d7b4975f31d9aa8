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
    """Blanks don't count, so a file of words and its raw text agree."""
    return blake2b("".join(text.split()).encode(errors="replace"), digest_size=6).hexdigest()


def _sentence_hashes(data: AnnotatedFile) -> Iterator[tuple[str, str]]:
    for passage in data.passages:
        for sentence in SENTENCE_END.split(passage.text):
            if len(sentence := sentence.strip().rstrip(".!?。। ")) >= _SHORTEST_SENTENCE:
                yield text_hash(sentence), passage.place


@dataclass(frozen=True)
class TrainingDigest:
    mentions: frozenset[str]
    sentences: frozenset[str]

    @staticmethod
    def of(data: AnnotatedFile) -> "TrainingDigest":
        mentions = (p.text[span.start : span.end] for p in data.passages for span in p.spans)
        sentences = (sentence for sentence, _ in _sentence_hashes(data))
        return TrainingDigest(frozenset(map(text_hash, mentions)), frozenset(sentences))

    def save(self, model: str) -> None:
        lists = {name: sorted(hashes) for name, hashes in vars(self).items()}
        storage.write_bytes(storage.join(model, _FILE), dump_json(lists))

    @staticmethod
    def load(model: str) -> "TrainingDigest | None":
        """From a model's folder or its run's. Public and older taggers have none."""
        for path in (storage.join(model, _FILE), storage.join(model, "model", _FILE)):
            if storage.exists(path):
                return as_schema(parse_json(storage.read_bytes(path), path), TrainingDigest, path)
        return None

    def has_seen(self, mention: str) -> bool:
        return text_hash(mention) in self.mentions

    def warn_of_leaks(self, data: AnnotatedFile) -> None:
        sentences = list(_sentence_hashes(data))
        if places := [place for sentence, place in sentences if sentence in self.sentences]:
            log.warning(
                f"{len(places):,} of the {len(sentences):,} sentences scored from {data.path} are also in "
                f"the training text, the first at {places[0]}. They flatter the score: remove one copy."
            )
