"""The work of `maskmill-data tag`: a file of entities for each task, and then the summary."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from maskmill.annotators.recognizer import Recognizer
from maskmill.base import storage
from maskmill.base.terminal import json_line
from maskmill.corpus.document import Document, in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.reading import read_whole_documents
from maskmill.corpus.tally import Tally, merge_stats
from maskmill.tagging.entity import Entity
from maskmill.tagging.predictor import CHARACTERS_AT_ONCE
from pipeline.workers.models import WorkerModel
from pipeline.workers.part_job import PartJob, Result
from pipeline.workers.tagged_corpus import Summary

_ROWS = "rows"  # The name of a part's file until it is published.


def _as_stored(entity: Entity, document: Document) -> dict[str, Any]:
    start, end = document.stored_span(entity.start, entity.end)
    return entity.to_dict() | {"start": start, "end": end}


@dataclass(frozen=True)
class Tagging(PartJob):
    model: WorkerModel
    reading: CorpusOptions
    min_score: float
    summary: Summary  # As it is before this job's parts are added.

    step_name = "Tag"

    def warm_up(self) -> Recognizer:
        return replace(self.model.recognizer(), min_score=self.min_score)

    def write_part(self, task: Task, folder: str) -> tuple[list[str], Result]:
        recognizer = self.warm_up()
        tally = Tally()
        types = Counter[str]()
        with storage.create(storage.join(folder, _ROWS)) as file:
            for batch in in_batches(read_whole_documents(task, self.reading, tally), CHARACTERS_AT_ONCE):
                annotated = recognizer.annotate([document.text for document in batch])
                for document, found in zip(batch, annotated, strict=True):
                    entities = [_as_stored(entity, document) for entity in found]
                    file.write(f"{json_line({'id': document.id, 'entities': entities})}\n".encode())
                    types.update(entity.type for entity in found)
                tally.counts["documents"] += len(batch)
        return [_ROWS], {"stats": tally.as_stats(), "types": types}

    def make_index(self, results: Sequence[Result]) -> tuple[Summary, list[dict[str, str]]]:
        stats = merge_stats([self.summary.stats, *(result["stats"] for result in results)])
        types = Counter(self.summary.types)
        for result in results:
            types.update(result["types"])
        summary = self.summary.with_parts(len(results), stats, types)
        return summary, [{_ROWS: name} for name in summary.files()[self.summary.parts :]]
