"""`maskmill-data label` as a function."""

import hashlib
import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from maskmill import __version__
from maskmill.annotations.passage import Passage
from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.finished_parts import key_of
from maskmill.base.options import Options, Path, Paths, as_paths, option
from maskmill.base.staging import Staging
from maskmill.base.terminal import log
from maskmill.corpus.document import in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Plan
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from maskmill.dataset.manifest import MANIFEST, TOKENIZER
from maskmill.labelling.corpus import LABELLED_CORPUS, LabelledCorpus
from maskmill.tagging.export import TERMS, Export
from maskmill.tagging.predictor import Predictor
from maskmill.terms.everyday import warn_of_everyday_terms
from maskmill.terms.files import read_terms
from maskmill.text.splitting import SENTENCE_END
from maskmill.tokenizer.files import load_tokenizer
from pipeline.jobs.frame import DRY_RUN, parse_flags
from pipeline.jobs.resuming import finish_killed_job, list_input, plan_parts, run_parts
from pipeline.report import advice
from pipeline.runners.choice import RunOptions
from pipeline.workers.decontaminating import FORBIDDEN_RUNS, read_test_files
from pipeline.workers.labelling import Labelling
from pipeline.workers.models import WorkerModel, files_to_stage, needs_copy
from pipeline.workers.part_job import flags_that_shape_parts, name_parts

_TIMED_CHARACTERS = 4000


@dataclass(frozen=True)
class LabelOptions(Options):
    model: str | None = option(None, "the teacher: a folder from maskmill-train export", metavar="EXPORT")
    terms: tuple[str, ...] = option((), "term lists, whose matches become partial labels", metavar="FILE")
    decontaminate: tuple[str, ...] = option(
        (), "drop the documents that share text with these test files", metavar="PATH"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.model and not self.terms:
            raise InputError("Give --model, a teacher's export; or --terms, a term list; or both.")


LABEL_OPTIONS = (LabelOptions, CorpusOptions, RunOptions)


def _log_expected_time(teacher: Predictor, plan: Plan, reading: CorpusOptions, workers: int) -> None:
    """Time the teacher on the start of the corpus, and say how long all of it will take."""
    documents = next(in_batches(read_documents(plan.tasks[0], reading, Tally()), _TIMED_CHARACTERS), [])
    sample = "\n\n".join(document.text[:_TIMED_CHARACTERS] for document in documents)
    if not sample:
        return
    started = time.process_time()
    list(teacher.predict([Passage(sentence)] for sentence in SENTENCE_END.split(sample)))
    seconds = (
        (time.process_time() - started) * plan.text_bytes / len(sample.encode(errors="replace")) / workers
    )
    log.info(
        f"Labelling {plan.text_bytes / 1e6:,.1f} MB will take about {timedelta(seconds=round(seconds))} "
        f"(h:mm:ss) on {workers} cores like these."
    )


def _result(output: str) -> dict[str, Any]:
    manifest = LabelledCorpus.open(output).manifest
    for warning in advice.skipped_warnings(manifest.reading_stats, MANIFEST):
        log.warning(warning)
    if not manifest.stats.entities:
        log.warning(f"No entity was found, so {output} can only teach a tagger to find none.")
    counts = asdict(manifest.stats)
    contaminated = manifest.reading_stats.get("contaminated_documents", 0)
    return {
        **counts,
        "contaminated_documents": contaminated,
        "types": manifest.types,
        "labels": "model-labelled",
    }


def label_corpus(input: Paths, output: Path, tokenizer: Path, **flags: Any) -> dict[str, Any]:
    """Label a corpus for a student with this tokenizer, as `maskmill-data label` does. Returns its counts.

    print(label_corpus("articles/", "labelled", STUDENT, model="teacher-export")["entities"])
    """
    inputs = as_paths(input)
    output = storage.absolute(os.fspath(output))
    model = storage.absolute(os.fspath(flags["model"])) if flags.get("model") else None
    paths = [*inputs, output]
    if model and not needs_copy(model, output):
        paths.append(model)
    options, reading, running, site = parse_flags(flags, LABEL_OPTIONS, paths)

    with site.connection.in_use():
        student_tokenizer = load_tokenizer(os.fspath(tokenizer))
        worker_files = {TOKENIZER: student_tokenizer.definition}
        terms = read_terms(options.terms, reading.encoding) if options.terms else None
        if terms:
            warn_of_everyday_terms(terms, student_tokenizer)
            worker_files[TERMS] = terms.to_bytes()
        if options.decontaminate:
            worker_files[FORBIDDEN_RUNS] = read_test_files(options.decontaminate, reading)
        teacher = Export.load(model, threads=1) if model else None

        listing, checksums = list_input(inputs, reading, output)
        digests = {name: hashlib.sha256(content).hexdigest() for name, content in worker_files.items()}
        settings_key = key_of(
            __version__, teacher and teacher.checksum, digests, flags_that_shape_parts(reading)
        )
        job_key = key_of(settings_key, checksums)
        staging = Staging(LABELLED_CORPUS, output, running.overwrite)
        if finish_killed_job(staging, job_key):
            return _result(output)
        staging.check()

        plan = plan_parts(listing, reading)
        parts = name_parts(plan.tasks, settings_key, checksums)
        teacher_types: Sequence[str] = ()
        if model and teacher:
            teacher_types = teacher.predictor().settings.types
            _log_expected_time(teacher.predictor(), plan, reading, site.workers)
            worker_files |= files_to_stage(model, output)
        del teacher  # Each worker loads its own.
        job = Labelling(
            staging,
            teacher=WorkerModel(model, staging, site.threads(len(parts)), use_gpu=True) if model else None,
            teacher_types=list(teacher_types),
            term_types=terms.types if terms else [],
            reading=reading,
            decontaminates=bool(options.decontaminate),
            settings={
                "input": inputs,
                "tokenizer": os.fspath(tokenizer),
                **asdict(options),
                **asdict(reading),
            },
        )
        run_parts(site, job, job_key, parts, worker_files, ["onnxruntime"] if model else [])
        return dict(DRY_RUN) if site.is_dry_run else _result(output)
