"""`maskmill-data label` as a function."""

import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any

from maskmill.annotations.passage import Passage
from maskmill.annotations.renaming import RenameOptions, Renaming, refuse_lookalikes
from maskmill.base.arithmetic import ceil_div
from maskmill.base.errors import InputError
from maskmill.base.options import Options, Path, Paths, option
from maskmill.base.terminal import log
from maskmill.corpus.document import in_batches
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.plan import Plan
from maskmill.corpus.reading import read_documents
from maskmill.corpus.tally import Tally, reading_warnings
from maskmill.dataset.manifest import MANIFEST, TOKENIZER
from maskmill.labelling.corpus import LABELLED_CORPUS, LabelledCorpus
from maskmill.outputs.origin import by_checksum
from maskmill.tagging.export import TERMS, Export, read_index, runs_on_gpu
from maskmill.tagging.predictor import Predictor
from maskmill.tagging.session import offers_gpu
from maskmill.terms.everyday import SAMPLE_CHARACTERS, first_characters, with_everyday_words
from maskmill.terms.files import read_terms
from maskmill.terms.options import TermOptions
from maskmill.text.sentences import split_sentences
from maskmill.tokenizer.files import load_tokenizer
from pipeline.jobs.frame import open_job
from pipeline.runners.choice import RunOptions
from pipeline.workers.decontaminating import FORBIDDEN_RUNS, read_test_files
from pipeline.workers.labelling import Labelling
from pipeline.workers.models import WorkerModel, files_to_stage

_TIMED_CHARACTERS = 4000
_SAMPLED_TASKS = 64


@dataclass(frozen=True)
class LabelOptions(Options):
    model: str | None = option(None, "the teacher: a folder from maskmill-train export", metavar="EXPORT")
    terms: tuple[str, ...] = option((), "term lists, whose matches become partial labels", metavar="LIST")
    decontaminate: tuple[str, ...] = option(
        (), "drop the documents that share text with these test files", metavar="PATH"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.model and not self.terms:
            raise InputError("Give --model, a teacher's export; or --terms, a term list; or both.")


LABEL_OPTIONS = (LabelOptions, TermOptions, RenameOptions, CorpusOptions, RunOptions)


def _log_expected_time(teacher: Predictor, plan: Plan, reading: CorpusOptions, workers: int) -> None:
    """Time the teacher on the start of the corpus, and say how long all of it will take."""
    documents = next(in_batches(read_documents(plan.tasks[0], reading, Tally()), _TIMED_CHARACTERS), [])
    sample = "\n\n".join(document.text[:_TIMED_CHARACTERS] for document in documents)
    if not sample:
        return
    started = time.process_time()
    list(teacher.predict([Passage(sentence)] for sentence in split_sentences(sample)))
    seconds = (
        (time.process_time() - started) * plan.text_bytes / len(sample.encode(errors="replace")) / workers
    )
    log.info(
        f"Labelling {plan.text_bytes / 1e6:,.1f} MB will take about {timedelta(seconds=round(seconds))} "
        f"(h:mm:ss) on {workers} cores like these."
    )


def _sample_texts(plan: Plan, reading: CorpusOptions) -> Iterator[str]:
    """Yield a small corpus whole, or the start of tasks from all over a large one."""
    tasks = plan.tasks[:: ceil_div(len(plan.tasks), _SAMPLED_TASKS)]
    is_small = plan.text_bytes <= SAMPLE_CHARACTERS
    for task in tasks:
        documents = read_documents(task, replace(reading, on_error="skip"), Tally())
        texts = (document.text for document in documents)
        yield from texts if is_small else first_characters(texts, SAMPLE_CHARACTERS // len(tasks))


def _result(output: str) -> dict[str, Any]:
    manifest = LabelledCorpus.open(output).manifest
    for warning in reading_warnings(manifest.reading_stats, MANIFEST):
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
    is_local_default = not (flags.get("workers") or flags.get("runner"))
    if options.model and is_local_default and offers_gpu() and runs_on_gpu(read_index(options.model)):
        flags["workers"] = 1  # Each worker would put its own copy of the teacher on the GPU.
    with open_job(input, output, flags, LABEL_OPTIONS, options.model) as job:
        student_tokenizer = load_tokenizer(os.fspath(tokenizer))
        worker_files = {TOKENIZER: student_tokenizer.definition}
        rename = RenameOptions.pick(flags).rename
        renaming = Renaming.parse(rename)
        terms = read_terms(options.terms, job.reading.encoding, TermOptions.pick(flags), renaming)
        if terms:
            worker_files[TERMS] = terms.to_bytes()
        if options.decontaminate:
            worker_files[FORBIDDEN_RUNS] = read_test_files(options.decontaminate, job.reading)
        teacher = Export.load(job.model, threads=1) if job.model else None
        files = {"tokenizer": TOKENIZER, "terms": TERMS, "decontaminate": FORBIDDEN_RUNS}
        deciding = {
            flag: by_checksum(worker_files[name]) if name in worker_files else None
            for flag, name in files.items()
        }
        deciding["rename"] = " ".join(sorted(rename)) or None
        run = job.start(
            LABELLED_CORPUS, deciding | {"model": teacher and by_checksum(teacher.checksum.encode())}
        )
        if run.is_finished:
            return _result(job.output)

        plan = run.plan()
        teacher_types: Sequence[str] = ()
        worker_model = None
        if job.model and teacher:
            teacher_types = sorted(renaming.types(teacher.predictor().types))
            _log_expected_time(teacher.predictor(), plan, job.reading, job.site.workers)
            worker_files |= files_to_stage(job.model, job.output)
            worker_model = WorkerModel(
                job.model, run.folder, job.site.threads(len(plan.tasks)), rename, use_gpu=True
            )
        del teacher  # Each worker loads its own.
        refuse_lookalikes({"--model": teacher_types, "--terms": terms.types}, renaming)
        if terms:
            sample = _sample_texts(run.plan(run.listing) if run.earlier else plan, job.reading)
            terms = with_everyday_words(terms, sample, student_tokenizer)
            worker_files[TERMS] = terms.to_bytes()
        labelling = Labelling(
            run.folder,
            teacher=worker_model,
            teacher_types=list(teacher_types),
            term_types=terms.types,
            reading=job.reading,
            decontaminates=bool(options.decontaminate),
            settings={
                "input": job.inputs,
                "tokenizer": os.fspath(tokenizer),
                **asdict(options),
                **asdict(job.reading),
            },
        )
        needs = ["onnxruntime"] if job.model else []
        run.write_parts(labelling, plan.tasks, worker_files, needs, sorted(terms.everyday))
        return run.result() if job.site.is_dry_run else _result(job.output)
