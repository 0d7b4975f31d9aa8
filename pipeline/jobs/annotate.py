"""`maskmill-data annotate` as a function."""

import os
import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.passage import Documents
from maskmill.annotators.llm.annotator import LLMAnnotator
from maskmill.annotators.llm.answers import AnswerStore
from maskmill.annotators.llm.endpoint import checked_endpoint
from maskmill.annotators.llm.example_file import read_examples
from maskmill.annotators.llm.examples import ExamplePool
from maskmill.annotators.llm.instructions import read_instructions
from maskmill.annotators.llm.prompts import Prompter
from maskmill.base.errors import InputError
from maskmill.base.options import Options, Path, Paths, option
from maskmill.base.terminal import log
from maskmill.corpus.document import Document
from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task, plan_tasks
from maskmill.corpus.reading import read_whole_documents
from maskmill.corpus.sample import Sample, count_words
from maskmill.corpus.selection import Listing, log_selection
from maskmill.corpus.tally import Tally, reading_warnings
from maskmill.outputs.origin import by_checksum
from pipeline.jobs.frame import Job, open_job
from pipeline.runners.choice import RunOptions
from pipeline.workers.annotating import ANNOTATED_CORPUS, COSTS, COUNTS, SUMMARY, Annotating, Selection


@dataclass(frozen=True)
class AnnotateOptions(Options):
    endpoint: str | None = option(None, "an OpenAI-compatible server; there is no default", metavar="URL")
    llm: str | None = option(None, "the model's name on that server")
    types: str | None = option(
        None, "TOML with a [types] table of descriptions, and guidelines", metavar="FILE"
    )
    examples: str | None = option(
        None, "annotations to show as examples; they are labelled too", metavar="FILE"
    )
    max_words: int | None = option(
        None, "label a sample of this many words, the examples included", at_least=1
    )
    concurrency: int = option(8, "requests at once", at_least=1, at_most=1000)
    timeout: float = option(300.0, "seconds to wait for one answer", above=0)
    dry_run: bool = option(False, "count the requests and tokens, and send nothing")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.endpoint and self.llm and self.types):
            raise InputError(
                "Give --endpoint, the URL of the server that may see the text; --llm, a model on it; and "
                "--types, a file of what to find. None has a default."
            )
        object.__setattr__(self, "endpoint", checked_endpoint(self.endpoint))


ANNOTATE_OPTIONS = (AnnotateOptions, AnnotationOptions, CorpusOptions, RunOptions)


def _words_in(documents: Sequence[Document]) -> int:
    return sum(count_words(document.text) for document in documents)


def _select(examples: Documents, options: AnnotateOptions, task: Task, reading: CorpusOptions) -> Selection:
    """Shares --max-words out. The examples get up to half, so both shares grow with it."""
    name = os.path.basename((options.examples or "").rstrip("/"))
    passages = enumerate(chain.from_iterable(examples), 1)
    texts = [Document(f"{name}:example-{number}", passage.text) for number, passage in passages]
    if options.max_words is None:
        return Selection(texts, Sample(), reading)

    words = _words_in(texts)
    share = min(words, options.max_words // 2)
    if share:
        log.info(f"The examples take {share:,} of --max-words, which leaves {options.max_words - share:,}.")
    if share < words:
        log.info(f"To have all of {options.examples} labelled, give --max-words at least {2 * words:,}.")
        sample = Sample(limit=0)
        with suppress(InputError):  # Not one of them fits.
            sample = Sample.choose(texts, share)
        texts = [text for text in texts if text in sample]
    corpus = read_whole_documents(task, reading, Tally())
    return Selection(texts, Sample.choose(corpus, options.max_words - share), reading)


def _estimate(annotator: LLMAnnotator, selection: Selection, task: Task) -> dict[str, Any]:
    """Returns the counts of a run that is not made."""
    counts = Counter(dict.fromkeys(COUNTS, 0))
    seen: set[str] = set()
    for document in selection.documents(task, Tally()):
        counts.update(annotator.prompter.estimate(document.text, annotator.store, seen))
        counts.update(documents=1, words=count_words(document.text))
    return {**counts, "dry_run": True}


def _send(
    job: Job,
    listing: Listing,
    settings: dict[str, Any],
    annotator: LLMAnnotator,
    selection: Selection,
    task: Task,
) -> dict[str, Any]:
    """Runs the job, and returns its summary.

    Unlike other jobs, it may redo its own output unasked: with another --max-words, or for what had failed.
    """
    overwriting = replace(job, running=replace(job.running, overwrite=True))
    run = overwriting.start(ANNOTATED_CORPUS, settings, listing=listing)
    if (old := run.folder.index()) and not job.running.overwrite:
        if conflict := old.origin.conflict(run.origin, may_change=("max_words",)):
            raise InputError(
                f"{job.output} already holds {ANNOTATED_CORPUS.noun}, and {conflict}. Choose another "
                "--output, or add --overwrite, which keeps the answers and reuses those that still apply."
            )
        is_whole = all(file.matches(run.folder.published(name)) for name, file in old.files().items())
        if is_whole and old.origin.key == run.origin.key and not old.content["failed"]:
            reused = old.content["reused"] + old.content["requests"]
            return run.result() | dict.fromkeys(COSTS, 0) | {"reused": reused}
    # The answers are what is reused. A finished part would bring back its failures, so it gets a new key.
    run.write_parts(Annotating(run.folder, annotator, selection), [task], {}, ["openai"], uuid.uuid4().hex)
    return run.result()


def _warn(summary: dict[str, Any]) -> None:
    for warning in reading_warnings(summary["stats"], SUMMARY):
        log.warning(warning)
    for first in summary["failures"][:1]:
        log.warning(
            f"{summary['failed']:,} documents failed and are left out, such as {first['id']}, because "
            f"{first['reason']}. The same command asks again for only those."
        )


def annotate_corpus(input: Paths, output: Path, **flags: Any) -> dict[str, Any]:
    """Label a corpus with an LLM, as `maskmill-data annotate` does. Returns its summary.

    annotate_corpus("notes/", "labels", endpoint="http://127.0.0.1:8080/v1", llm="qwen", types="types.toml")
    """
    options = AnnotateOptions.pick(flags)
    annotations = AnnotationOptions.pick(flags)
    assert options.endpoint and options.llm and options.types
    with open_job(input, output, flags | {"workers": 1}, ANNOTATE_OPTIONS) as job:
        instructions = read_instructions(options.types).renamed(annotations.renaming)
        examples = (
            read_examples(options.examples, instructions.types, annotations) if options.examples else []
        )
        prompter = Prompter(options.llm, instructions, ExamplePool(examples))
        annotator = LLMAnnotator(
            options.endpoint, prompter, AnswerStore(job.output), options.concurrency, options.timeout
        )
        listing = list_files(job.inputs, job.output, job.reading.exclude)
        log_selection(listing, job.reading.exclude)
        task = tuple(chain.from_iterable(plan_tasks(listing, job.reading, workers=1).tasks))
        selection = _select(examples, options, task, job.reading)
        if options.dry_run:
            return _estimate(annotator, selection, task)

        labels = [(passage.text, list(passage.spans)) for passage in chain.from_iterable(examples)]
        settings = {
            "llm": options.llm,
            "types": by_checksum(instructions.system_prompt().encode()),
            "examples": by_checksum(ascii(labels).encode()) if examples else None,
            "max_words": options.max_words,
        }
        summary = _send(job, listing, settings, annotator, selection, task)
    if not job.site.is_dry_run:
        _warn(summary)
    return summary
