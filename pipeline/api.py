"""The jobs as functions: check everything, run, and clean up whatever happens.

Keyword arguments are a command's flags, with underscores. Beam's options are among them, such as
`runner="DaskRunner"`; `beam_flags` also takes those as a list, as a command line has them.
"""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from maskmill.base import storage
from maskmill.base.imports import require
from maskmill.base.options import Options, Path, Paths, as_paths, setting_names
from maskmill.base.staging import Staging
from maskmill.base.terminal import log
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import plan_corpus
from maskmill.dataset.manifest import DATASET, MANIFEST, Manifest
from maskmill.dataset.settings import Settings
from maskmill.ner.export import INDEX, check_tagger
from pipeline.curation.options import CurationOptions
from pipeline.report import advice
from pipeline.runners.choice import RunOptions, choose_site
from pipeline.vocab.extension import load_extensible
from pipeline.vocab.options import VocabOptions
from pipeline.vocab.output import CORPUS_STATS, check_vocabulary_folder
from pipeline.workers.recipe import Recipe
from pipeline.workers.tagged_corpus import SUMMARY, TAGGED_CORPUS
from pipeline.workers.tagging import Tagging
from pipeline.workers.tokenizing import warm_up

BUILD_OPTIONS = (Settings, CurationOptions, CorpusOptions, RunOptions)
VOCAB_OPTIONS = (VocabOptions, CorpusOptions, RunOptions)
TAG_OPTIONS = (CorpusOptions, RunOptions)
# A score's last digit can depend on its batch, so tagging has the same tasks however many workers there are.
_TAGGING_WORKERS, _SMALLEST_TAGGING_TASK = 64, 1 << 17


def _parse(flags: Mapping[str, Any], kinds: tuple[type[Options], ...], paths: list[str]) -> list[Any]:
    """One instance of each class, and then the machine or the cluster that the other keywords name."""
    own = setting_names(kinds)
    for_beam = {name: value for name, value in flags.items() if name not in own}
    options = [kind.pick(flags) for kind in kinds]
    return [*options, choose_site(RunOptions.pick(flags).workers, for_beam, own, paths)]


@contextmanager
def _holding(output: str) -> Iterator[None]:
    """Keeps other jobs out of a folder, and leaves no new one behind that is empty."""
    is_new = not storage.exists(output)
    try:
        with storage.locked(output):
            yield
    finally:
        if is_new:
            storage.delete_if_empty(output)


def build(input: Paths, output: Path, tokenizer: Path, **flags: Any) -> dict[str, Any]:
    """Tokenize, clean, pair, mask and shard a corpus, as `maskmill-data build` does. Gives the manifest.

    manifest = build("articles/", "data", "google-bert/bert-base-uncased", dedup="near", pack=True)
    """
    inputs, output = as_paths(input), storage.absolute(os.fspath(output))
    settings, curation, reading, running, site = _parse(flags, BUILD_OPTIONS, [*inputs, output])
    with site.connection.in_use():
        staging = Staging(DATASET, output, running.overwrite)
        staging.check()
        plan = plan_corpus(inputs, reading, site.workers, output)
        recipe = Recipe.prepare(os.fspath(tokenizer), settings, curation, reading, plan.text_bytes)
        recipe = replace(recipe, sources={"input": inputs, **recipe.sources, **asdict(reading)})
        with ExitStack() as stack:
            if not site.is_dry_run:
                stack.enter_context(_holding(output))
                stack.enter_context(staging.claimed(recipe.worker_files))
            with site.pipeline(output, len(plan.tasks), partial(warm_up, staging)) as pipeline:
                jobs = require("pipeline.transforms.jobs")
                pipeline | jobs.ReadCorpus(plan.tasks, reading) | jobs.BuildDataset(recipe, staging)
        if site.is_dry_run:
            return {"dry_run": True}
        content = storage.read_bytes(storage.join(output, MANIFEST))
    for warning in advice.warnings_for(Manifest.from_json(content, output)):
        log.warning(warning)
    return json.loads(content)


def learn_vocabulary(input: Paths, output: Path, **flags: Any) -> dict[str, Any]:
    """Learn a WordPiece vocabulary, as `maskmill-data vocab` does. Gives what `corpus_stats.json` holds.

    learn_vocabulary("articles/", "vocabulary", size=16000, cased=True)
    """
    inputs, output = as_paths(input), storage.absolute(os.fspath(output))
    options, reading, running, site = _parse(flags, VOCAB_OPTIONS, [*inputs, output])
    with site.connection.in_use():
        check_vocabulary_folder(output, running.overwrite)
        base = load_extensible(options.extend, options.cased).definition if options.extend else None
        plan = plan_corpus(inputs, reading, site.workers, output)
        with (
            nullcontext() if site.is_dry_run else _holding(output),
            site.pipeline(output, len(plan.tasks)) as pipeline,
        ):
            jobs = require("pipeline.transforms.jobs")
            pipeline | jobs.LearnVocabulary(plan.tasks, reading, options, base, output)
        if site.is_dry_run:
            return {"dry_run": True}
        stats = json.loads(storage.read_bytes(storage.join(output, CORPUS_STATS)))
    for warning in advice.vocabulary_warnings(stats, options.wanted):
        log.warning(warning)
    return stats


def tag_corpus(input: Paths, output: Path, model: Path, **flags: Any) -> dict[str, Any]:
    """Find a corpus's entities with an export, as `maskmill-data tag` does. Gives what `summary.json` holds.

    print(tag_corpus("articles/", "entities", "export", id_field="id")["entities"])
    """
    inputs, (output, model) = as_paths(input), map(storage.absolute, as_paths([output, model]))
    is_copied = storage.is_url(output) and not storage.is_url(model)  # To where the workers can reach it.
    reading, running, site = _parse(flags, TAG_OPTIONS, [*inputs, output, *[model] * (not is_copied)])
    with site.connection.in_use():
        staging = Staging(TAGGED_CORPUS, output, running.overwrite)
        staging.check()
        copied = [INDEX, *check_tagger(model).checksums] * is_copied
        tasks = plan_corpus(inputs, reading, _TAGGING_WORKERS, output, _SMALLEST_TAGGING_TASK).tasks
        tagging = Tagging(
            staging.folder if copied else model, site.threads(len(tasks)), reading, len(tasks), staging
        )
        settings = {"input": inputs, "model": model, **asdict(reading)}
        with ExitStack() as stack:
            if not site.is_dry_run:
                stack.enter_context(_holding(output))
                stack.enter_context(
                    staging.claimed({name: storage.read_bytes(storage.join(model, name)) for name in copied})
                )
            with site.pipeline(output, len(tasks), tagging.predictor, ["onnxruntime"]) as pipeline:
                pipeline | require("pipeline.transforms.jobs").TagCorpus(tasks, tagging, settings)
        if site.is_dry_run:
            return {"dry_run": True}
        summary = json.loads(storage.read_bytes(storage.join(output, SUMMARY)))
    for warning in advice.skipped_warnings(summary["stats"], SUMMARY):
        log.warning(warning)
    return summary
