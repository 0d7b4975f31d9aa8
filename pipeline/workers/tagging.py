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
from maskmill.linking.counts import ConceptCounts
from maskmill.tagging.entity import Entity
from maskmill.tagging.pieces import CHARACTERS_AT_ONCE
from pipeline.workers.models import WorkerModel
from pipeline.workers.part_job import PartJob, Result, WrittenPart
from pipeline.workers.progress import meter
from pipeline.workers.tagged_corpus import TaggedSummary, part_name

_ROWS = "rows"  # The name of a part's file until it is published.


def _as_stored(entity: Entity, document: Document) -> dict[str, Any]:
    start, end = document.stored_span(entity.start, entity.end)
    return entity.to_dict() | {"start": start, "end": end}


@dataclass(frozen=True)
class Tagging(PartJob):
    model: WorkerModel
    reading: CorpusOptions
    min_score: float
    settings: dict[str, Any]  # The command's flags, for the summary.

    step_name = "Tag"
    counts_repeated_ids = True

    def warm_up(self) -> Recognizer:
        return replace(self.model.recognizer(), min_score=self.min_score)

    def write_part(self, task: Task, folder: str) -> tuple[list[str], Result]:
        recognizer = self.warm_up()
        tally = Tally()
        types = Counter[str]()
        concepts = ConceptCounts()
        with storage.create(storage.join(folder, _ROWS)) as file:
            for batch in in_batches(read_whole_documents(task, self.reading, tally), CHARACTERS_AT_ONCE):
                with meter.working_on(batch):
                    annotated = recognizer.annotate([document.text for document in batch])
                for document, found in zip(batch, annotated, strict=True):
                    entities = [_as_stored(entity, document) for entity in found]
                    file.write(f"{json_line({'id': document.id, 'entities': entities})}\n".encode())
                    types.update(entity.type for entity in found)
                    concepts.add(found)
                tally.counts["documents"] += len(batch)
        return [_ROWS], {"stats": tally.as_stats(), "types": types, **concepts.as_json()}

    def assemble(self, parts: Sequence[WrittenPart], stats: dict[str, Any]) -> TaggedSummary:
        earlier = self.output.index() if self.output.appends else None
        first = earlier.parts if earlier else 0
        total = first + len(parts)
        written = self.stage_copies(
            [(part, _ROWS, part_name(number, total)) for number, part in enumerate(parts, first)]
        )
        types = sum(
            (Counter(part.result["types"]) for part in parts), Counter(earlier.types if earlier else {})
        )
        concepts = ConceptCounts()
        for part in parts:
            concepts.merge(part.result)
        if earlier:
            concepts.merge(vars(earlier))
            written = earlier.written | written
            stats = merge_stats([earlier.stats, stats])
        return TaggedSummary(
            documents=stats["documents"],
            entities=types.total(),
            types=dict(sorted(types.items())),
            parts=total,
            settings=self.settings,
            stats=stats,
            format_version=2 if earlier else 1,
            parts_before_appends=[*earlier.parts_before_appends, first] if earlier else [],
            written=written,
            **concepts.as_json(),
        )
