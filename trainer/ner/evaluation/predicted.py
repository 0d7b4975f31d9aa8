"""Another system's annotations, in the place of a tagger: `ner-eval --predicted`."""

import os
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import msgspec
import numpy as np

from maskmill.annotations.annotated_file import AnnotatedFile
from maskmill.annotations.numbered_rows import OPENS_AS_JSON, json_rows
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Documents, Passage, find_conflicts
from maskmill.annotations.reading import read_annotations
from maskmill.annotations.spelling import clean_type
from maskmill.annotations.tags import Span
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.stored_json import parse_json
from maskmill.base.terminal import log
from maskmill.corpus.document import Document
from maskmill.corpus.input_file import open_input
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.corpus.problems import located
from maskmill.corpus.reading import read_whole_documents
from maskmill.corpus.tally import Tally
from maskmill.tagging.entity import Entity, LinkedEntity, Prediction
from trainer.ner.evaluation.alignment import align
from trainer.ner.evaluation.outcomes import outer_first

_SUMMARY = "summary.json"
_SIGNS_OF_A_TAGGER = {"config.json", "export.json", "model", "checkpoints"}
_MOST_MISSING = 0.5  # Of the text. Beyond that, the annotations are of something else.
_NO_WORDS = np.zeros(0)


class _Row(msgspec.Struct):
    """A row as `tag`, `ner-tag` or `annotate` writes it. Unlike other annotations, it has scores."""

    entities: Sequence[LinkedEntity]
    id: str | int | None = None
    text: str | None = None


def holds_annotations(path: str) -> bool:
    """Returns whether a path is a file or a folder of annotations, and not a tagger."""
    if names := storage.names_in(path):
        return _SIGNS_OF_A_TAGGER.isdisjoint(names)
    return storage.exists(path) and not os.path.isdir(path)


def _own_rows(path: str, encoding: str | None) -> list[_Row]:
    """Returns the rows of a file or a folder that maskmill's commands wrote, or none for any other."""
    names = storage.names_in(path)
    if not names and not holds_annotations(path):
        return []
    rows = []
    for part in [storage.join(path, name) for name in names if name.endswith(".jsonl")] if names else [path]:
        with located(part), open_input(part, "utf-8" if names else encoding) as file:
            if OPENS_AS_JSON.match(file.head_text):
                try:
                    rows += [msgspec.convert(value, _Row) for _, _, value in json_rows(file)]
                except msgspec.ValidationError:
                    return []
    return rows


def _tagged_documents(folder: str) -> Iterator[Document]:
    """Yields the documents that `tag` read for a folder, if its summary names them and they are there."""
    content = storage.read_in(folder, _SUMMARY)
    settings = parse_json(content, storage.join(folder, _SUMMARY)).get("settings", {}) if content else {}
    reading = CorpusOptions.pick(settings)
    try:
        tasks = plan_corpus(settings.get("input", ()), reading, workers=1, output=folder).tasks
    except InputError:
        return
    yield from read_whole_documents(chain.from_iterable(tasks), reading, Tally())


def _in_text(entity: LinkedEntity, document: Document) -> LinkedEntity:
    """Returns an entity of `tag`, whose offsets into a web page count its markup, with those of its text."""
    if document.markup_spans is None:
        return entity
    start = int(document.markup_spans[:, 0].searchsorted(entity.start))
    return replace(entity, start=start, end=start + len(entity.text))


def _with_texts(rows: Sequence[_Row], path: str, data: AnnotatedFile) -> list[_Row]:
    """Returns the rows whose text is found by their id: in the corpus that was tagged, or else in `data`."""
    by_id = defaultdict[str, deque[_Row]](deque)
    for row in rows:
        by_id[str(row.id)].append(row)
    labelled = [Document(str(each.id), each.text) for each in data.passages if each.id is not None]
    found = []
    for document in chain(_tagged_documents(path), labelled):
        if waiting := by_id.get(document.id):
            entities = [_in_text(entity, document) for entity in waiting.popleft().entities]
            found.append(_Row(entities, document.id, document.text))
    if not found:
        raise InputError(
            f"{path} has ids but no texts. {data.path} has none of those ids, and the corpus that was tagged "
            "is not at hand. Put that back, or tag the texts of --data."
        )
    if stale := next((row for row in found if not _fits(row)), None):
        raise InputError(
            f"The entities of {stale.id} in {path} don't fit that text as it is now. Tag it again."
        )
    return found


def _fits(row: _Row) -> bool:
    return row.text is not None and all(row.text[each.start : each.end] == each.text for each in row.entities)


def _as_row(passage: Passage) -> _Row:
    entities = [
        LinkedEntity(
            type, passage.text[start:end], start, end, 1.0, passage.concepts.get(Span(type, start, end))
        )
        for type, start, end in passage.spans
    ]
    return _Row(entities, text=passage.text)


def _read_rows(path: str, data: AnnotatedFile, reading: AnnotationOptions) -> list[_Row]:
    """Returns each text with its entities, before any renaming. One with no score of its own has 1."""
    rows = _own_rows(path, reading.encoding)
    if rows and all(row.text is None and row.id is not None for row in rows):
        return _with_texts(rows, path, data)
    if any(row.entities for row in rows) and all(map(_fits, rows)) and not reading.spans_field:
        return rows
    passages = read_annotations(path, replace(reading, rename=(), skip_unlabelled=False)).passages
    return list(map(_as_row, passages))


@dataclass(frozen=True)
class Predicted:
    """What a system found in the passages of one annotated file."""

    entities: list[list[Entity]]  # For each passage.
    unannotated: int  # The passages of which it lacks some text.

    @staticmethod
    def read(path: str, data: AnnotatedFile, reading: AnnotationOptions) -> "Predicted":
        """Reads annotations of `data`'s text. What they have of other texts is left out."""
        rows = _read_rows(path, data, reading)
        renaming = reading.renaming
        renamed = [
            [replace(each, type=type) for each in row.entities if (type := renaming(clean_type(each.type)))]
            for row in rows
        ]
        aligned = align([row.text or "" for row in rows], renamed, data.documents)
        if aligned.incomplete:
            first = data.passages[aligned.incomplete[0]]
            lack = (
                f"{path} lacks {aligned.missing_share:.1%} of the text of {data.path}, first at {first.place}"
            )
            if aligned.missing_share > _MOST_MISSING:
                raise InputError(f"{lack} ({first.text[:60]!r}). Give annotations of that file's texts.")
            log.warning(f"{lack}. The entities there count as missed.")
        return Predicted(aligned.entities, len(aligned.incomplete))

    @property
    def types(self) -> list[str]:
        return sorted({entity.type for entity in chain.from_iterable(self.entities)})

    @property
    def has_scores(self) -> bool:
        return any(entity.score != 1 for entity in chain.from_iterable(self.entities))

    @property
    def finds_nested(self) -> bool:
        return any(any(find_conflicts(outer_first(each.span for each in own))) for own in self.entities)

    def predict(self, documents: Documents) -> Iterable[Prediction]:
        """Returns the predictions for the documents that it was read for, as a `Recognizer` would."""
        return [
            Prediction(own, _NO_WORDS, _NO_WORDS, _NO_WORDS, _NO_WORDS, _NO_WORDS) for own in self.entities
        ]
