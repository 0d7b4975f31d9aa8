"""The steps of tagging a corpus: a file of entities for each task, and then the summary."""

import json
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from maskmill.annotations.passage import Passage
from maskmill.base import storage
from maskmill.base.staging import Staging
from maskmill.corpus.document import in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.reading import read_whole_documents
from maskmill.corpus.tally import Tally
from maskmill.ner.export import Export
from maskmill.ner.predictor import CHARACTERS_AT_ONCE, Predictor
from pipeline.workers.parcels import Group, Parcel, report
from pipeline.workers.tagged_corpus import Summary, part_name

_loading = threading.Lock()  # A cluster's worker starts many tasks at once, in threads.


@lru_cache(maxsize=1)
def _load(model: str, threads: int, job: str) -> Predictor:
    """A worker may outlive a `job`, and the next one find another export at the same path."""
    return Export.load(model, threads).predictor()


@dataclass(frozen=True)
class Tagging:
    model: str
    threads: int
    reading: CorpusOptions
    parts: int
    staging: Staging

    def predictor(self) -> Predictor:
        with _loading:
            return _load(self.model, self.threads, self.staging.build_id)

    def tag(self, numbered: tuple[int, Task]) -> Iterator[Parcel]:
        (number, task), tally, types = numbered, Tally(), Counter[str]()
        with storage.create(self.staging.staged(part_name(number, self.parts))) as file:
            for batch in in_batches(read_whole_documents(task, self.reading, tally), CHARACTERS_AT_ONCE):
                predictions = self.predictor().predict([Passage(document.text)] for document in batch)
                for document, (entities, *_) in zip(batch, predictions, strict=True):
                    row = json.dumps(
                        {"id": document.id, "entities": [entity.to_dict() for entity in entities]},
                        ensure_ascii=False,
                    )
                    file.write(f"{row}\n".encode(errors="backslashreplace"))
                    types.update(entity.type for entity in entities)
                tally.counts["documents"] += len(batch)
        yield report("tally", tally)
        yield report("types", types)

    def publish(self, settings: dict[str, Any], group: Group) -> Iterator[str]:
        if self.staging.is_published():  # The runner is trying again after all went well.
            self.staging.discard()
        else:
            stats, types = Tally.merge(group["tally"]).as_stats(), sum(group["types"], Counter[str]())
            by_name = dict(sorted(types.items()))
            self.staging.publish(
                Summary(stats["documents"], types.total(), by_name, self.parts, settings, stats)
            )
        yield self.staging.output
