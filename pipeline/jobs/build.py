"""`maskmill-data build` as a function."""

import json
import os
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from maskmill.base import storage
from maskmill.base.options import Path, Paths, as_paths
from maskmill.base.staging import Staging
from maskmill.base.terminal import log
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.dataset.manifest import DATASET, MANIFEST, Manifest
from maskmill.dataset.settings import Settings
from pipeline.curation.options import CurationOptions
from pipeline.jobs.frame import DRY_RUN, beam_job, parse_flags
from pipeline.report import advice
from pipeline.runners.choice import RunOptions
from pipeline.workers.recipe import Recipe
from pipeline.workers.tokenizing import warm_up

BUILD_OPTIONS = (Settings, CurationOptions, CorpusOptions, RunOptions)


def build(input: Paths, output: Path, tokenizer: Path, **flags: Any) -> dict[str, Any]:
    """Tokenize, clean, pair, mask and shard a corpus, as `maskmill-data build` does. Returns the manifest.

    manifest = build("articles/", "data", "google-bert/bert-base-uncased", dedup="near", pack=True)
    """
    inputs = as_paths(input)
    output = storage.absolute(os.fspath(output))
    settings, curation, reading, running, site = parse_flags(flags, BUILD_OPTIONS, [*inputs, output])
    with site.connection.in_use():
        staging = Staging(DATASET, output, running.overwrite)
        staging.check()
        plan = plan_corpus(inputs, reading, site.workers, output)
        recipe = Recipe.prepare(os.fspath(tokenizer), settings, curation, reading, plan.text_bytes)
        recipe = replace(recipe, sources={"input": inputs, **recipe.sources, **asdict(reading)})
        job = beam_job(site, output, len(plan.tasks), staging, recipe.worker_files, partial(warm_up, staging))
        with job as (pipeline, transforms):
            pipeline | transforms.ReadCorpus(plan.tasks, reading) | transforms.BuildDataset(recipe, staging)
        if site.is_dry_run:
            return dict(DRY_RUN)
        content = storage.read_bytes(storage.join(output, MANIFEST))
    for warning in advice.warnings_for(Manifest.from_json(content, output)):
        log.warning(warning)
    return json.loads(content)
