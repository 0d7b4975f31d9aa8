"""`maskmill-data build` as a function."""

import os
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from maskmill.base.options import Path, Paths
from maskmill.base.terminal import log
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_tasks
from maskmill.dataset.manifest import DATASET, Manifest
from maskmill.dataset.settings import Settings
from pipeline.curation.options import CurationOptions
from pipeline.jobs.frame import open_job
from pipeline.report import advice
from pipeline.runners.choice import RunOptions
from pipeline.workers.recipe import Recipe
from pipeline.workers.tokenizing import warm_up

BUILD_OPTIONS = (Settings, CurationOptions, CorpusOptions, RunOptions)


def build(input: Paths, output: Path, tokenizer: Path, **flags: Any) -> dict[str, Any]:
    """Tokenize, clean, pair, mask and shard a corpus, as `maskmill-data build` does. Returns the manifest.

    manifest = build("articles/", "data", "google-bert/bert-base-uncased", dedup="near", pack=True)
    """
    with open_job(input, output, flags, BUILD_OPTIONS) as job:
        recipe = Recipe.prepare(
            os.fspath(tokenizer), Settings.pick(flags), CurationOptions.pick(flags), job.reading
        )
        run = job.start(DATASET, recipe.deciding_settings())
        if not run.is_finished:
            plan = plan_tasks(run.new_files, job.reading, job.site.workers)
            recipe = replace(
                recipe.sized_for(plan.text_bytes),
                sources={"input": job.inputs, **recipe.sources, **asdict(job.reading)},
            )
            with run.pipeline(len(plan.tasks), recipe.worker_files, partial(warm_up, run.folder)) as (
                pipeline,
                stages,
            ):
                (
                    pipeline
                    | stages.ReadCorpus(plan.tasks, job.reading)
                    | stages.BuildDataset(recipe, run.folder)
                )
        stored = run.result()
    if not job.site.is_dry_run:
        for warning in advice.warnings_for(Manifest.from_stored(stored, job.output)):
            log.warning(warning)
    return stored
