"""`maskmill-data tag` as a function."""

from dataclasses import asdict, dataclass
from typing import Any

from maskmill.annotations.renaming import RenameOptions
from maskmill.base.options import Options, Path, Paths, option
from maskmill.base.terminal import log
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.tally import reading_warnings
from maskmill.outputs.origin import by_checksum
from maskmill.tagging.export import Export
from pipeline.jobs.frame import open_job
from pipeline.runners.choice import RunOptions
from pipeline.workers.models import WorkerModel, files_to_stage, packages_for
from pipeline.workers.tagged_corpus import SUMMARY, TAGGED_CORPUS
from pipeline.workers.tagging import Tagging


@dataclass(frozen=True)
class TagOptions(Options):
    append: bool = option(False, "tag only the files that --output doesn't cover yet")
    min_score: float = option(0.0, "leave out the entities that score less", at_least=0, at_most=1)


TAG_OPTIONS = (TagOptions, RenameOptions, CorpusOptions, RunOptions)


def tag_corpus(input: Paths, output: Path, model: Path, **flags: Any) -> dict[str, Any]:
    """Find a corpus's entities with an export, as `maskmill-data tag` does. Returns its summary.

    print(tag_corpus("articles/", "entities", "export", id_field="id")["entities"])
    """
    options = TagOptions.pick(flags)
    rename = RenameOptions.pick(flags).rename
    with open_job(input, output, flags, TAG_OPTIONS, model) as job:
        assert job.model
        export = Export.load(job.model, threads=1)
        export.predictor()  # Refuses an export that can't tag, before the workers would.
        deciding = {"model": by_checksum(export.index.checksum.encode()), "min_score": options.min_score}
        run = job.start(TAGGED_CORPUS, deciding | {"rename": sorted(rename) or None}, options.append)
        if run.earlier:
            run.earlier.check_unrecorded(job.output, export.index.checksum)
        if not run.is_finished:
            tasks = run.plan().tasks
            settings = {
                "input": job.inputs,
                "model": job.model,
                "min_score": options.min_score,
                "rename": rename,
                **asdict(job.reading),
            }
            worker_model = WorkerModel(job.model, run.folder, job.site.threads(len(tasks)), rename)
            tagging = Tagging(run.folder, worker_model, job.reading, options.min_score, settings)
            run.write_parts(tagging, tasks, files_to_stage(job.model, job.output), packages_for(job.model))
        summary = run.result()
    if job.site.is_dry_run:
        return summary
    for warning in reading_warnings(summary["stats"], SUMMARY):
        log.warning(warning)
    return summary | {"reused": run.reused + (run.earlier.documents if run.earlier else 0)}
