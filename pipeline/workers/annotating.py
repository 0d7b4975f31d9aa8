"""The work of `maskmill-data annotate`: a row for each document that the LLM labels, and the summary."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Any

from maskmill.annotators.llm.annotator import LLMAnnotator
from maskmill.base import storage
from maskmill.base.errors import RunError
from maskmill.base.imports import require
from maskmill.base.terminal import json_line
from maskmill.corpus.document import Document
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.reading import read_whole_documents
from maskmill.corpus.sample import Sample, count_words
from maskmill.corpus.tally import KEPT_EXAMPLES, Tally
from maskmill.outputs.spec import OutputSpec
from maskmill.outputs.summary import Summary
from pipeline.workers.part_job import PartJob, Result, WrittenPart
from pipeline.workers.progress import meter

SUMMARY = "summary.json"
COSTS = ("requests", "prompt_tokens", "completion_tokens")
COUNTS = ("documents", "words", "entities", "failed", "unplaced", "unknown_types", "reused", *COSTS)
_KIND = "annotated corpus"
_ROWS = "annotations.jsonl"

# Readers take every *.jsonl in the folder, so any other would pass for a part.
ANNOTATED_CORPUS = OutputSpec("an LLM's labels", SUMMARY, partial(Summary.from_json, _KIND), r".*\.jsonl")


@dataclass(frozen=True)
class Selection:
    """What is to be labelled: some texts of the examples, and a sample of the corpus."""

    examples: Sequence[Document]
    sample: Sample
    reading: CorpusOptions

    def documents(self, task: Task, tally: Tally) -> Iterator[Document]:
        yield from self.examples
        yield from filter(self.sample.__contains__, read_whole_documents(task, self.reading, tally))


@dataclass(frozen=True)
class Annotating(PartJob):
    """It has one part. The endpoint sets the pace, and one process can bound its load on any runner."""

    annotator: LLMAnnotator
    selection: Selection

    step_name = "Annotate"

    def warm_up(self) -> object:
        return require("openai.resources.chat")

    def write_part(self, task: Task, folder: str) -> tuple[list[str], Result]:
        tally = Tally()
        counts = Counter(dict.fromkeys(COUNTS, 0))
        types = Counter(dict.fromkeys(self.annotator.types, 0))
        failures: list[dict[str, str]] = []
        under_way = deque[Document]()

        def texts() -> Iterator[str]:
            for document in self.selection.documents(task, tally):
                under_way.append(document)
                yield document.text

        labelled = self.annotator.label(texts(), counts)
        with closing(labelled), storage.create(storage.join(folder, _ROWS)) as file:
            for labels in labelled:
                document = under_way.popleft()
                meter.add(1)
                counts.update(labels.counts)
                if labels.failure:
                    counts["failed"] += 1
                    if len(failures) < KEPT_EXAMPLES:
                        failures.append({"id": document.id, "reason": str(labels.failure)})
                    continue
                entities = [entity.to_dict() for entity in labels.entities(document.text)]
                row = {"id": document.id, "text": document.text, "entities": entities}
                file.write(f"{json_line(row | {'labelled_by': self.annotator.prompter.llm})}\n".encode())
                counts.update(documents=1, words=count_words(document.text), entities=len(entities))
                types.update(span.type for span in labels.spans)
        if failures and not counts["words"]:
            first = failures[0]
            raise RunError(f"No document was labelled. {first['id']} failed because {first['reason']}.")
        tally.counts["documents"] = counts["documents"]
        summary = {**counts, "types": dict(types), "failures": failures}
        return [_ROWS], {"stats": tally.as_stats(), "summary": summary}

    def assemble(self, parts: Sequence[WrittenPart], stats: dict[str, Any]) -> Summary:
        (part,) = parts
        return Summary(
            _KIND, self.stage_copies([(part, _ROWS, _ROWS)]), part.result["summary"] | {"stats": stats}
        )
