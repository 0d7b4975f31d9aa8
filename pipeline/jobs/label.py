"""`maskmill-data label` as a function."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from maskmill.annotations.renaming import RenameOptions, Renaming, refuse_lookalikes
from maskmill.base.errors import InputError
from maskmill.base.options import Options, Path, Paths, option
from maskmill.base.terminal import log
from maskmill.corpus.options import CorpusOptions
from maskmill.corpus.tally import reading_warnings
from maskmill.dataset.manifest import MANIFEST, TOKENIZER
from maskmill.labelling.corpus import LABELLED_CORPUS, LabelledCorpus
from maskmill.outputs.origin import by_checksum
from maskmill.tagging.export import Export, runs_on_gpu
from maskmill.tagging.export_index import TERMS, read_index
from maskmill.tagging.session import offers_gpu
from maskmill.terms.everyday import with_everyday_words
from maskmill.terms.files import read_terms
from maskmill.terms.options import TermOptions
from maskmill.tokenizer.files import load_tokenizer
from pipeline.curation.held_out_text import read_test_files
from pipeline.jobs.frame import open_job
from pipeline.jobs.label_plan import log_expected_time, sample_texts, work_left
from pipeline.runners.choice import RunOptions
from pipeline.workers.decontaminating import CUT_COUNTS, FORBIDDEN_RUNS
from pipeline.workers.labelling import Labelling
from pipeline.workers.models import WorkerModel, files_to_stage, packages_for


@dataclass(frozen=True)
class LabelOptions(Options):
    model: str | None = option(None, "the teacher: a folder from maskmill-train export", metavar="EXPORT")
    terms: tuple[str, ...] = option((), "term lists, whose matches become partial labels", metavar="LIST")
    decontaminate: tuple[str, ...] = option(
        (), "cut the sentences that share text with these test files", metavar="PATH"
    )
    max_words: int | None = option(None, "label only a sample of whole documents", at_least=1)
    append: bool = option(False, "label only what --output doesn't cover yet")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.model and not self.terms:
            raise InputError("Give --model, a teacher's export; or --terms, a term list; or both.")


LABEL_OPTIONS = (LabelOptions, TermOptions, RenameOptions, CorpusOptions, RunOptions)


def _checksums(worker_files: dict[str, bytes], teacher: Export | None) -> dict[str, str | None]:
    """Return a checksum for each flag that names files."""
    contents = {
        "model": teacher.index.checksum.encode() if teacher else None,
        "tokenizer": worker_files[TOKENIZER],
        "terms": worker_files.get(TERMS),
        "decontaminate": worker_files.get(FORBIDDEN_RUNS),
    }
    return {name: by_checksum(content) if content else None for name, content in contents.items()}


def _result(output: str) -> dict[str, Any]:
    manifest = LabelledCorpus.open(output).manifest
    for warning in reading_warnings(manifest.reading_stats, MANIFEST):
        log.warning(warning)
    if not manifest.stats.entities:
        log.warning(f"No entity was found, so {output} can only teach a tagger to find none.")
    counts = asdict(manifest.stats)
    return {
        **counts,
        **{name: manifest.reading_stats.get(name, 0) for name in CUT_COUNTS},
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
        deciding = _checksums(worker_files, teacher) | {
            "rename": " ".join(sorted(rename)) or None,
            "max_words": options.max_words,
        }
        run = job.start(LABELLED_CORPUS, deciding, options.append)
        if not (work := work_left(run, options.max_words)):
            return _result(job.output)

        tasks = work.plan.tasks
        teacher_types: Sequence[str] = ()
        worker_model = None
        if job.model and teacher:
            teacher_types = sorted(renaming.types(teacher.predictor().types))
            log_expected_time(teacher.predictor(), work, job.reading, job.site.workers)
            worker_files |= files_to_stage(job.model, job.output)
            worker_model = WorkerModel(
                job.model, run.folder, job.site.threads(len(tasks)), rename, use_gpu=True
            )
        del teacher  # Each worker loads its own.
        refuse_lookalikes({"--model": teacher_types, "--terms": terms.types}, renaming)
        if terms:
            texts = sample_texts(run.plan(run.listing), job.reading)
            terms = with_everyday_words(terms, texts, student_tokenizer)
            worker_files[TERMS] = terms.to_bytes()
        labelling = Labelling(
            run.folder,
            teacher=worker_model,
            teacher_types=list(teacher_types),
            term_types=terms.types,
            reading=job.reading,
            decontaminates=bool(options.decontaminate),
            sample=work.sample,
            labelled=work.labelled,
            settings={
                "input": job.inputs,
                "tokenizer": os.fspath(tokenizer),
                **asdict(options),
                **asdict(job.reading),
            },
        )
        needs = packages_for(job.model) if job.model else []
        run.write_parts(labelling, tasks, worker_files, needs, sorted(terms.everyday), work.sample.limit)
        return run.result() if job.site.is_dry_run else _result(job.output)
