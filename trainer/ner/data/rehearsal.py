"""The sample of its training and dev text that a run keeps, so that continuing from it forgets nothing.

It is private text. It stays in the run's folder, and never ships.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Documents, Passage, Range
from maskmill.annotations.renaming import Renaming
from maskmill.annotations.tags import Span
from maskmill.base.stored_json import parse_versioned
from trainer.ner.data.dev_text import document_hash
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.seen_text import read_from_run
from trainer.ner.data.sources.annotated import AnnotatedSource
from trainer.ner.data.sources.base import Source

REHEARSAL = "rehearsal.json"
FORMAT_VERSION = 1
# For each set of labelled types.
_TRAIN_CHARACTERS = 1_000_000
_DEV_CHARACTERS = 150_000


@dataclass(frozen=True)
class _Sample:
    complete: list[str]
    partial: list[str]
    by_people: bool
    # Each passage's text, spans, unknown ranges and words.
    documents: list[list[tuple[str, list[Span], list[Range], list[str]]]]


@dataclass(frozen=True)
class _Stored:
    format_version: int
    train: list[_Sample]
    dev: list[_Sample]


def _sample(documents: Documents, characters: int) -> Documents:
    """Returns distinct documents, chosen by their hashes, until they have so many characters."""
    by_hash = {document_hash(document): document for document in documents}
    chosen = []
    for key in sorted(by_hash):
        if characters <= 0:
            break
        chosen.append(by_hash[key])
        characters -= sum(len(passage.text) for passage in by_hash[key])
    return chosen


def _samples(sources: Iterable[Source], characters: int) -> list[_Sample]:
    by_provenance: dict[Provenance, list[Sequence[Passage]]] = defaultdict(list)
    for source in sources:
        by_provenance[replace(source.provenance, doubtful=frozenset())] += source.sample()
    samples = []
    for provenance, documents in by_provenance.items():
        rows = [
            [(each.text, list(each.spans), list(each.unknown), list(each.words)) for each in document]
            for document in _sample(documents, characters)
        ]
        if rows:
            complete = sorted(provenance.complete)
            samples.append(_Sample(complete, sorted(provenance.partial), provenance.by_people, rows))
    return samples


def _as_source(sample: _Sample, path: str, renaming: Renaming) -> AnnotatedSource:
    documents = [
        [Passage(text, spans, words, unknown=unknown) for text, spans, unknown, words in document]
        for document in sample.documents
    ]
    file = AnnotatedFile(path, "rehearsal", documents, {}).renamed(renaming)
    partial = frozenset(renaming.types(sample.partial))
    complete = frozenset(renaming.types(sample.complete)) - partial
    return AnnotatedSource(path, Provenance(complete, partial, sample.by_people), file)


@dataclass(frozen=True)
class Rehearsal:
    train: Sequence[Source] = ()
    dev: Sequence[AnnotatedSource] = ()

    def to_bytes(self) -> bytes:
        train = _samples(self.train, _TRAIN_CHARACTERS)
        dev = _samples(self.dev, _DEV_CHARACTERS)
        return json.dumps(_Stored(FORMAT_VERSION, train, dev), default=vars).encode()

    @staticmethod
    def load(model: str, renaming: Renaming) -> "Rehearsal":
        """Returns the sample of the run that `model` is, or lies in. Away from its run, a model has none."""
        found = read_from_run(model, REHEARSAL)
        if found is None:
            return Rehearsal()
        content, path = found
        stored = parse_versioned(content, _Stored, FORMAT_VERSION, path)
        return Rehearsal(
            [_as_source(sample, path, renaming) for sample in stored.train],
            [_as_source(sample, path, renaming) for sample in stored.dev],
        )
