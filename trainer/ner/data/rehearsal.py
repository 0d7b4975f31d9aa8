"""The sample of its training and dev text that a run keeps, so that continuing from it forgets nothing.

It is private text. It stays in the run's folder, and never ships.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.passage import Documents, Passage, Range
from maskmill.annotations.renaming import Renaming
from maskmill.annotations.tags import Span
from maskmill.base.stored_json import as_schema, parse_json
from maskmill.base.versions import check_format_version
from trainer.ner.data.provenance import Provenance
from trainer.ner.data.seen_text import read_from_run, text_hash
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
    by_hash = {text_hash("".join(passage.text for passage in document)): document for document in documents}
    ordered = [by_hash[key] for key in sorted(by_hash)]
    before = accumulate((sum(len(passage.text) for passage in document) for document in ordered), initial=0)
    return [document for document, size in zip(ordered, before, strict=False) if size < characters]


def _samples(sources: Iterable[Source], characters: int) -> list[dict[str, object]]:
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
            types = sorted(provenance.complete), sorted(provenance.partial)
            samples.append(vars(_Sample(*types, provenance.by_people, rows)))
    return samples


def _as_source(sample: _Sample, path: str, renaming: Renaming) -> AnnotatedSource:
    documents = [
        [Passage(text, spans, words, unknown=unknown) for text, spans, unknown, words in document]
        for document in sample.documents
    ]
    complete, partial = (frozenset(renaming.types(types)) for types in (sample.complete, sample.partial))
    provenance = Provenance(complete - partial, partial, sample.by_people)
    return AnnotatedSource(
        path, provenance, AnnotatedFile(path, "rehearsal", documents, {}).renamed(renaming)
    )


@dataclass(frozen=True)
class Rehearsal:
    train: Sequence[Source] = ()
    dev: Sequence[AnnotatedSource] = ()

    def to_bytes(self) -> bytes:
        samples = {
            "train": _samples(self.train, _TRAIN_CHARACTERS),
            "dev": _samples(self.dev, _DEV_CHARACTERS),
        }
        return json.dumps({"format_version": FORMAT_VERSION, **samples}).encode()

    @staticmethod
    def load(model: str, renaming: Renaming) -> "Rehearsal":
        """Returns the sample of the run that `model` is, or lies in. Away from its run, a model has none."""
        found = read_from_run(model, REHEARSAL)
        if found is None:
            return Rehearsal()
        content, path = found
        parsed = parse_json(content, path)
        check_format_version(parsed.get("format_version"), FORMAT_VERSION, path)
        stored = as_schema(parsed, _Stored, path)
        return Rehearsal(
            [_as_source(sample, path, renaming) for sample in stored.train],
            [_as_source(sample, path, renaming) for sample in stored.dev],
        )
