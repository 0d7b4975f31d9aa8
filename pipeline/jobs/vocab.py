"""`maskmill-data vocab` as a function."""

from dataclasses import asdict
from typing import Any

from maskmill.base.options import Path, Paths
from maskmill.base.terminal import log
from maskmill.corpus.options import CorpusOptions
from maskmill.outputs.origin import by_checksum
from pipeline.curation.held_out_text import read_test_files
from pipeline.jobs.frame import open_job
from pipeline.report import advice
from pipeline.runners.choice import RunOptions
from pipeline.vocab.extension import load_extensible
from pipeline.vocab.options import VocabOptions
from pipeline.vocab.output import VOCABULARY
from pipeline.vocab.privacy import one_document_per_file
from pipeline.workers.decontaminating import FORBIDDEN_RUNS

VOCAB_OPTIONS = (VocabOptions, CorpusOptions, RunOptions)


def learn_vocabulary(input: Paths, output: Path, **flags: Any) -> dict[str, Any]:
    """Learn a WordPiece vocabulary, as `maskmill-data vocab` does. Returns what `corpus_stats.json` holds.

    learn_vocabulary("articles/", "vocabulary", size=16000, cased=True)
    """
    options = VocabOptions.pick(flags)
    with open_job(input, output, flags, VOCAB_OPTIONS) as job:
        base = load_extensible(options.extend, options.cased).definition if options.extend else None
        runs = read_test_files(options.decontaminate, job.reading) if options.decontaminate else None
        checksums = {"extend": base and by_checksum(base), "decontaminate": runs and by_checksum(runs)}
        run = job.start(VOCABULARY, asdict(options) | checksums)
        if not run.is_finished:
            run.reading = one_document_per_file(run.reading, run.listing.sizes.values())
            tasks = run.plan_shuffle().tasks
            worker_files = {FORBIDDEN_RUNS: runs} if runs else {}
            with run.pipeline(len(tasks), worker_files, parts=run.parts(tasks)) as (pipeline, stages):
                pipeline | stages.LearnVocabulary(tasks, run.reading, options, base, run.folder)
        stats = run.result()
    if job.site.is_dry_run:
        return stats
    for warning in advice.vocabulary_warnings(stats, options.wanted, options.min_documents):
        log.warning(warning)
    return stats
