"""`maskmill-data vocab` as a function."""

import json
import os
from typing import Any

from maskmill.base import storage
from maskmill.base.options import Path, Paths, as_paths
from maskmill.base.terminal import log
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from pipeline.jobs.frame import DRY_RUN, beam_job, parse_flags
from pipeline.report import advice
from pipeline.runners.choice import RunOptions
from pipeline.vocab.extension import load_extensible
from pipeline.vocab.options import VocabOptions
from pipeline.vocab.output import CORPUS_STATS, check_vocabulary_folder

VOCAB_OPTIONS = (VocabOptions, CorpusOptions, RunOptions)


def learn_vocabulary(input: Paths, output: Path, **flags: Any) -> dict[str, Any]:
    """Learn a WordPiece vocabulary, as `maskmill-data vocab` does. Returns what `corpus_stats.json` holds.

    learn_vocabulary("articles/", "vocabulary", size=16000, cased=True)
    """
    inputs = as_paths(input)
    output = storage.absolute(os.fspath(output))
    options, reading, running, site = parse_flags(flags, VOCAB_OPTIONS, [*inputs, output])
    with site.connection.in_use():
        check_vocabulary_folder(output, running.overwrite)
        base = load_extensible(options.extend, options.cased).definition if options.extend else None
        plan = plan_corpus(inputs, reading, site.workers, output)
        with beam_job(site, output, len(plan.tasks)) as (pipeline, transforms):
            pipeline | transforms.LearnVocabulary(plan.tasks, reading, options, base, output)
        if site.is_dry_run:
            return dict(DRY_RUN)
        stats = json.loads(storage.read_bytes(storage.join(output, CORPUS_STATS)))
    for warning in advice.vocabulary_warnings(stats, options.wanted):
        log.warning(warning)
    return stats
