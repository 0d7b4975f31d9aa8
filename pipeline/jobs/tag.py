"""`maskmill-data tag` as a function."""

import json
import os
from dataclasses import asdict, dataclass, replace
from typing import Any

from maskmill import __version__
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.finished_parts import key_of
from maskmill.base.options import Options, Path, Paths, as_paths, option
from maskmill.base.staging import Staging
from maskmill.base.terminal import log
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import files_to_read
from maskmill.corpus.selection import Listing
from maskmill.tagging.export import Export
from pipeline.jobs.frame import DRY_RUN, parse_flags
from pipeline.jobs.resuming import finish_killed_job, list_input, plan_parts, run_parts
from pipeline.report import advice
from pipeline.runners.choice import RunOptions
from pipeline.workers.models import WorkerModel, files_to_stage, needs_copy
from pipeline.workers.part_job import flags_that_shape_parts, name_parts
from pipeline.workers.tagged_corpus import SUMMARY, TAGGED_CORPUS, Summary
from pipeline.workers.tagging import Tagging


@dataclass(frozen=True)
class TagOptions(Options):
    append: bool = option(False, "tag only the files that --output doesn't cover yet")
    min_score: float = option(0.0, "leave out the entities that score less", at_least=0, at_most=1)


TAG_OPTIONS = (TagOptions, CorpusOptions, RunOptions)


def _result(output: str, reused: int | None = None) -> dict[str, Any]:
    """Returns the summary, with the number of documents that were reused. By default that is all."""
    summary = json.loads(storage.read_bytes(storage.join(output, SUMMARY)))
    for warning in advice.skipped_warnings(summary["stats"], SUMMARY):
        log.warning(warning)
    return summary | {"reused": summary["documents"] if reused is None else reused}


def tag_corpus(input: Paths, output: Path, model: Path, **flags: Any) -> dict[str, Any]:
    """Find a corpus's entities with an export, as `maskmill-data tag` does. Returns its summary.

    print(tag_corpus("articles/", "entities", "export", id_field="id")["entities"])
    """
    inputs = as_paths(input)
    output = storage.absolute(os.fspath(output))
    model = storage.absolute(os.fspath(model))
    paths = [*inputs, output]
    if not needs_copy(model, output):
        paths.append(model)
    options, reading, running, site = parse_flags(flags, TAG_OPTIONS, paths)
    if options.append and running.overwrite:
        raise InputError("--append keeps the earlier rows, and --overwrite replaces them. Leave one out.")

    with site.connection.in_use():
        export = Export.load(model, threads=1)
        export.predictor()  # Refuses an export that can't tag, before the workers would.
        listing, checksums = list_input(inputs, reading, output)
        settings_key = key_of(export.checksum, options.min_score, flags_that_shape_parts(reading))
        job_key = key_of(__version__, settings_key, checksums)
        staging = Staging(TAGGED_CORPUS, output, running.overwrite, options.append)
        if finish_killed_job(staging, job_key):
            return _result(output)
        staging.check()

        earlier = staging.published_index() if options.append else None
        if earlier:
            earlier.check_append(output, settings_key, checksums)
            new_files = listing.sizes.keys() - earlier.input_checksums.keys()
            listing = Listing({path: listing.sizes[path] for path in new_files})
            if not files_to_read(listing, reading):
                log.info(f"{output} already covers every file of the input.")
                return _result(output)
        summary = replace(
            earlier or Summary.empty(),
            settings={"input": inputs, "model": model, "min_score": options.min_score, **asdict(reading)},
            input_checksums=checksums,
            settings_checksum=settings_key,
        )

        parts = name_parts(plan_parts(listing, reading).tasks, key_of(__version__, settings_key), checksums)
        worker_model = WorkerModel(model, staging, site.threads(len(parts)))
        job = Tagging(staging, worker_model, reading, options.min_score, summary)
        reused = run_parts(site, job, job_key, parts, files_to_stage(model, output), ["onnxruntime"])
        return dict(DRY_RUN) if site.is_dry_run else _result(output, summary.documents + reused)
