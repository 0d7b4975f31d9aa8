"""What is left for `label` to do, and how long that will take."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import chain

from maskmill.annotations.passage import Passage
from maskmill.base.arithmetic import ceil_div
from maskmill.base.terminal import log
from maskmill.corpus.document import in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Plan, files_to_read
from maskmill.corpus.reading import read_documents
from maskmill.corpus.sample import Sample
from maskmill.corpus.selection import Listing
from maskmill.corpus.tally import Tally
from maskmill.tagging.predictor import Predictor
from maskmill.terms.everyday import SAMPLE_CHARACTERS, first_characters
from maskmill.text.sentences import split_sentences
from pipeline.jobs.run import PLANNED_WORKERS, Run

_TIMED_CHARACTERS = 4000
_SAMPLED_TASKS = 64
_WORDS_PER_PLANNED_WORKER = 400_000  # So a small sample of a large corpus has few shards.


@dataclass(frozen=True)
class LabelPlan:
    plan: Plan
    sample: Sample
    labelled: dict[str, Sample]  # As in `Labelling`.


def log_expected_time(teacher: Predictor, work: LabelPlan, reading: CorpusOptions, workers: int) -> None:
    """Time the teacher on the start of the corpus, and say how long the work will take."""
    documents = next(in_batches(read_documents(work.plan.tasks[0], reading, Tally()), _TIMED_CHARACTERS), [])
    sample = "\n\n".join(document.text[:_TIMED_CHARACTERS] for document in documents)
    if not sample:
        return
    started = time.process_time()
    list(teacher.predict([Passage(sentence)] for sentence in split_sentences(sample)))
    text_bytes = work.plan.text_bytes * work.sample.share
    seconds = (time.process_time() - started) * text_bytes / len(sample.encode(errors="replace")) / workers
    log.info(
        f"Labelling {text_bytes / 1e6:,.1f} MB will take about {timedelta(seconds=round(seconds))} "
        f"(h:mm:ss) on {workers} cores like these."
    )


def sample_texts(plan: Plan, reading: CorpusOptions) -> Iterator[str]:
    """Yield a small corpus whole, or the start of tasks from all over a large one."""
    tasks = plan.tasks[:: ceil_div(len(plan.tasks), _SAMPLED_TASKS)]
    is_small = plan.text_bytes <= SAMPLE_CHARACTERS
    for task in tasks:
        documents = read_documents(task, replace(reading, on_error="skip"), Tally())
        texts = (document.text for document in documents)
        yield from texts if is_small else first_characters(texts, SAMPLE_CHARACTERS // len(tasks))


def work_left(run: Run, max_words: int | None) -> LabelPlan | None:
    """Return what the earlier output lacks, if anything: new files, and more of a sample that has grown."""
    if run.earlier and run.earlier.origin.key == run.origin.key:
        return None
    sample = Sample()
    if max_words:
        everything = chain.from_iterable(run.plan(run.listing).tasks)
        sample = Sample.choose(read_documents(everything, run.reading, Tally()), max_words)
    limits = run.earlier.sample_limits if run.earlier else {}
    labelled = {path: Sample(limit) for path, limit in limits.items() if limit < sample.limit}
    listing = Listing(run.new_files.sizes | {path: run.listing.sizes[path] for path in labelled})
    if run.earlier and not files_to_read(listing, run.reading):
        log.info(f"{run.folder.path} already covers all that was asked for.")
        return None
    workers = ceil_div(max_words, _WORDS_PER_PLANNED_WORKER) if max_words else PLANNED_WORKERS
    return LabelPlan(run.plan(listing, workers), sample, labelled)
