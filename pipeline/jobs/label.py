"""`maskmill-data label` as a function."""

import os
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

from maskmill.annotations.passage import Passage
from maskmill.base.errors import InputError
from maskmill.base.options import Options, Path, Paths, option
from maskmill.base.terminal import log
from maskmill.corpus.document import in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Plan
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally
from maskmill.dataset.manifest import MANIFEST, TOKENIZER
from maskmill.labelling.corpus import LABELLED_CORPUS, LabelledCorpus
from maskmill.outputs.origin import by_checksum
from maskmill.tagging.export import TERMS, Export
from maskmill.tagging.predictor import Predictor
from maskmill.terms.everyday import warn_of_everyday_terms
from maskmill.terms.files import read_terms
from maskmill.text.splitting import SENTENCE_END
from maskmill.tokenizer.files import load_tokenizer
from pipeline.jobs.frame import open_job
from pipeline.report import advice
from pipeline.runners.choice import RunOptions
from pipeline.workers.decontaminating import FORBIDDEN_RUNS, read_test_files
from pipeline.workers.labelling import Labelling
from pipeline.workers.models import WorkerModel, files_to_stage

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


def _read_sources(
    tokenizer: str, options: LabelOptions, reading: CorpusOptions
) -> tuple[dict[str, bytes], list[str]]:
    """Return the files that the workers need besides the teacher, and the types of the term lists."""
    student_tokenizer = load_tokenizer(tokenizer)
    worker_files = {TOKENIZER: student_tokenizer.definition}
    terms = read_terms(options.terms, reading.encoding) if options.terms else None
    if terms:
        warn_of_everyday_terms(terms, student_tokenizer)
        worker_files[TERMS] = terms.to_bytes()
    if options.decontaminate:
        worker_files[FORBIDDEN_RUNS] = read_test_files(options.decontaminate, reading)
    return worker_files, terms.types if terms else []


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
    options = LabelOptions.pick(flags)
    with open_job(input, output, flags, LABEL_OPTIONS, options.model) as job:
        worker_files, term_types = _read_sources(os.fspath(tokenizer), options, job.reading)
        teacher = Export.load(job.model, threads=1) if job.model else None
        files = {"tokenizer": TOKENIZER, "terms": TERMS, "decontaminate": FORBIDDEN_RUNS}
        deciding = {
            flag: by_checksum(worker_files[name]) if name in worker_files else None
            for flag, name in files.items()
        }
        run = job.start(
            LABELLED_CORPUS, deciding | {"model": teacher and by_checksum(teacher.checksum.encode())}
        )
        if run.is_finished:
            return _result(job.output)

        plan = run.plan()
        teacher_types: Sequence[str] = ()
        worker_model = None
        if job.model and teacher:
            teacher_types = teacher.predictor().settings.types
            _log_expected_time(teacher.predictor(), plan, job.reading, job.site.workers)
            worker_files |= files_to_stage(job.model, job.output)
            worker_model = WorkerModel(job.model, run.folder, job.site.threads(len(plan.tasks)), use_gpu=True)
        del teacher  # Each worker loads its own.
        labelling = Labelling(
            run.folder,
            teacher=worker_model,
            teacher_types=list(teacher_types),
            term_types=term_types,
            reading=job.reading,
            decontaminates=bool(options.decontaminate),
            settings={
                "input": job.inputs,
                "tokenizer": os.fspath(tokenizer),
                **asdict(options),
                **asdict(job.reading),
            },
        )
        run.write_parts(labelling, plan.tasks, worker_files, ["onnxruntime"] if job.model else [])
        return run.result() if job.site.is_dry_run else _result(job.output)
