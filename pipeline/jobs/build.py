"""`maskmill-data build` as a function."""

import os
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from maskmill.base.options import Options, Path, Paths, option
from maskmill.base.terminal import log
from maskmill.corpus.options import CorpusOptions
from maskmill.dataset.manifest import DATASET, Manifest
from maskmill.dataset.settings import Settings
from pipeline.curation.options import CurationOptions
from pipeline.jobs.frame import open_job
from pipeline.jobs.run import Run
from pipeline.report import advice
from pipeline.runners.choice import RunOptions
from pipeline.workers.recipe import Recipe
from pipeline.workers.tokenizing import warm_up


@dataclass(frozen=True)
class BuildOptions(Options):
    append: bool = option(False, "add only the files that --output doesn't cover yet, as new shards")


BUILD_OPTIONS = (BuildOptions, Settings, CurationOptions, CorpusOptions, RunOptions)


def _build_new_files(run: Run, recipe: Recipe) -> None:
    plan = run.plan_shuffle()
    recipe = recipe.sized_for(plan.text_bytes).after(run.earlier)
    parts = run.parts(plan.tasks, (), recipe.settings.shards, recipe.parts)
    frame = run.pipeline(len(parts), recipe.worker_files, partial(warm_up, run.folder), parts=parts)
    with frame as (pipeline, stages):
        pipeline | stages.ReadCorpus(plan.tasks, run.reading) | stages.BuildDataset(recipe, run.folder)


def build(input: Paths, output: Path, tokenizer: Path, **flags: Any) -> dict[str, Any]:
    """Tokenize, clean, pair, mask and shard a corpus, as `maskmill-data build` does.

    Returns the manifest, with `reused`: the documents that an earlier run had tokenized or published.

        manifest = build("articles/", "data", "google-bert/bert-base-uncased", dedup="near", pack=True)
    """
    with open_job(input, output, flags, BUILD_OPTIONS) as job:
        recipe = Recipe.prepare(
            os.fspath(tokenizer), Settings.pick(flags), CurationOptions.pick(flags), job.reading
        )
        recipe = replace(recipe, sources={"input": job.inputs, **recipe.sources, **asdict(job.reading)})
        run = job.start(DATASET, recipe.deciding_settings(), BuildOptions.pick(flags).append)
        if not run.is_finished:
            _build_new_files(run, recipe)
        stored = run.result()
    if job.site.is_dry_run:
        return stored
    for warning in advice.warnings_for(Manifest.from_stored(stored, job.output)):
        log.warning(warning)
    return stored | {"reused": run.reused + (run.earlier.stats["documents"] if run.earlier else 0)}
