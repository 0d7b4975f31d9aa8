"""`maskmill-data redact` as a function."""

from dataclasses import asdict, dataclass, replace
from typing import Any

from maskmill.annotators.patterns.annotator import PATTERN_PACKAGES, Patterns
from maskmill.assembly import assemble_export
from maskmill.base import storage
from maskmill.base.options import Options, Path, Paths, option
from maskmill.base.terminal import log
from maskmill.corpus.listing import list_files
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Task
from maskmill.corpus.ranges import Range
from maskmill.corpus.selection import Listing, log_selection
from maskmill.corpus.tally import reading_warnings
from maskmill.outputs.origin import by_checksum
from maskmill.redaction.files.formats import find_rewriter
from maskmill.redaction.files.paths import OutputNames, refuse_overlap
from maskmill.redaction.masking import Masker
from maskmill.redaction.options import RedactOptions
from maskmill.redaction.surrogates import read_key
from maskmill.tagging.export import Export
from pipeline.jobs.frame import Job, open_job
from pipeline.jobs.run import Run
from pipeline.runners.choice import RunOptions
from pipeline.workers.models import WorkerModel, files_to_stage
from pipeline.workers.redacting import REDACTED_CORPUS, SUMMARY, Redacting


@dataclass(frozen=True)
class FieldOptions(Options):
    keep_field: tuple[str, ...] = option((), "fields to copy unread, as in id or meta.source")


REDACT_OPTIONS = (RedactOptions, FieldOptions, CorpusOptions, RunOptions)


def _list_input(job: Job, options: RedactOptions) -> Listing:
    """Returns the files of --input, without the key and the patterns if they lie among them."""
    listing = list_files(job.inputs, job.output, job.reading.exclude)
    refuse_overlap(listing.sizes, job.output)
    secrets = {storage.real_path(path) for path in (options.key_file, *options.patterns) if path}
    for path in [path for path in listing.sizes if storage.real_path(path) in secrets]:
        del listing.sizes[path]
        listing.skipped.add(path)
    log_selection(listing, job.reading.exclude)
    return listing


def _plan(run: Run) -> list[Task]:
    """Returns the tasks. The last has the empty files, which other jobs leave out."""
    tasks = run.plan(find=find_rewriter).tasks
    planned = {byte_range.path for task in tasks for byte_range in task}
    empty_files = sorted(run.listing.sizes.keys() - planned)
    return [*tasks, tuple(Range(path, 0, 0, 0) for path in empty_files)] if empty_files else tasks


def _warn(summary: dict[str, Any], kept_fields: tuple[str, ...]) -> None:
    for warning in reading_warnings(summary["stats"], SUMMARY):
        log.warning(warning)
    fields = summary["fields"]
    if absent := [name for name in kept_fields if name not in fields]:
        log.warning(
            f"No row has a field {', '.join(absent)} for --keep-field. They have: {', '.join(fields)}."
        )
    if emptied := [name for name, entry in fields.items() if entry["action"] == "emptied"]:
        log.warning(
            f"Binary data in {', '.join(emptied)} can't be read, so it was left out. To copy it, name it "
            "with --keep-field."
        )
    if summary["telling_file_names"]:
        log.warning(
            "Some files are named by a word that is masked in them. Look at the names before you share them."
        )


def redact_corpus(input: Paths, output: Path, model: Path | None = None, **flags: Any) -> dict[str, Any]:
    """Write a copy of a corpus without its personal details, as `maskmill-data redact` does.

    Returns its summary.

        print(redact_corpus("notes/", "redacted", model="export", keep_field="id")["replaced"])
    """
    options = RedactOptions.pick(flags)
    options.check_source(model)
    options = replace(options, key_file=options.key_file and storage.absolute(options.key_file))
    kept_fields = FieldOptions.pick(flags).keep_field
    key_files = [options.key_file] if options.key_file else []
    with open_job(input, output, flags, REDACT_OPTIONS, model, key_files) as job:
        export = Export.load(job.model, threads=1) if job.model else None
        patterns = Patterns.load(options.patterns)
        recognizer = assemble_export(export) if export else None
        masker = Masker(recognizer, patterns, options.types, options.renaming)
        deciding = asdict(options) | {
            "model": export and by_checksum(export.index.checksum.encode()),
            "patterns": by_checksum(Patterns((), patterns.expressions).to_bytes()),
            "key_file": options.key_file and by_checksum(read_key(options.key_file)),
            "keep_field": kept_fields,
        }
        listing = _list_input(job, options)
        names = OutputNames.plan(job.inputs, listing.sizes, masker)
        deciding["output"] = by_checksum(ascii(names).encode())
        run = job.start(REDACTED_CORPUS, deciding, listing=listing)
        if not run.is_finished:
            tasks = _plan(run)
            worker_model = None
            worker_files = {}
            needs = [*PATTERN_PACKAGES, "faker"]
            if job.model:
                worker_model = WorkerModel(job.model, run.folder, job.site.threads(len(tasks)))
                worker_files = files_to_stage(job.model, job.output)
                needs.append("onnxruntime")
            work = Redacting(run.folder, worker_model, patterns, options, kept_fields, job.reading, names)
            run.write_parts(work, tasks, worker_files, needs)
        summary = run.result()
    if not job.site.is_dry_run:
        _warn(summary, kept_fields)
    return summary
