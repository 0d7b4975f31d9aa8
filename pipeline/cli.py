"""The `maskmill-data` command: its flags, and what it prints."""

import argparse
import atexit
import gc
import json
import shlex
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from maskmill import __version__
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.renaming import RenameOptions
from maskmill.base import storage
from maskmill.base.command import Parser, add_command, exit_status
from maskmill.base.errors import InputError
from maskmill.base.options import Options, keywords, option, setting_names
from maskmill.base.terminal import capture_signals, log, printable_line
from maskmill.corpus.options import CorpusOptions
from maskmill.dataset.manifest import Manifest, read_manifest
from maskmill.dataset.settings import Settings
from maskmill.labelling.corpus import LabelledCorpus, is_labelled_corpus
from maskmill.outputs.files import check_output_file, write_output_file
from maskmill.redaction.options import RedactOptions
from maskmill.terms.options import TermOptions
from pipeline.curation.options import CurationOptions
from pipeline.jobs.annotate import ANNOTATE_OPTIONS, AnnotateOptions, annotate_corpus
from pipeline.jobs.build import BUILD_OPTIONS, BuildOptions, build
from pipeline.jobs.label import LABEL_OPTIONS, LabelOptions, label_corpus
from pipeline.jobs.redact import REDACT_OPTIONS, FieldOptions, redact_corpus
from pipeline.jobs.run import DRY_RUN
from pipeline.jobs.tag import TAG_OPTIONS, TagOptions, tag_corpus
from pipeline.jobs.vocab import VOCAB_OPTIONS, learn_vocabulary
from pipeline.report import advice, annotated, labelled, summary
from pipeline.runners.choice import RunOptions
from pipeline.vocab.options import VocabOptions


@dataclass(frozen=True)
class InspectOptions(Options):
    examples: int = option(3, "rows to show", at_least=0)


def _run_job(
    args: argparse.Namespace, job: Callable[..., dict[str, Any]], **flags: Any
) -> dict[str, Any] | None:
    """Returns the job's result, unless that has been printed as JSON or there is none."""
    if args.beam_flags:
        flags["beam_flags"] = args.beam_flags
    with capture_signals(at_once=True) as stops:
        try:
            result = job(args.input, args.output, **flags)
        except Exception:
            if stops:  # Whatever a library made of the interruption on its way up.
                raise KeyboardInterrupt from None
            raise
    if args.json:
        print(json.dumps(result, indent=2))
    elif result == DRY_RUN:
        print("The job is valid. As this is a dry run, nothing was submitted or written.")
    else:
        return result
    return None


def _build(args: argparse.Namespace) -> None:
    started = time.monotonic()
    folder = shlex.quote(args.output)
    if stored := _run_job(args, build, tokenizer=args.tokenizer, **keywords(args, *BUILD_OPTIONS)):
        print(f"Built {args.output} in {time.monotonic() - started:.1f} s")
        print(summary.as_lines(summary.dataset_facts(Manifest.from_stored(stored, args.output))))
        if stored["reused"]:
            print(f"{stored['reused']:,} documents had been tokenized by an earlier run.")
        print(f"Next:\n  maskmill-data inspect {folder}")
        print(f"  maskmill-train pretrain --data {folder} --output run --model modern-tiny")


def _vocab(args: argparse.Namespace) -> None:
    if stats := _run_job(args, learn_vocabulary, **keywords(args, *VOCAB_OPTIONS)):
        print(f"Learned {stats.get('added_pieces', stats['pieces']):,} pieces into {args.output}")
        if args.extend:
            print(
                f"They take this corpus from {stats['tokens_before']:,} tokens to {stats['tokens_after']:,}."
            )
        print(summary.as_lines(summary.corpus_facts(stats)))
        inputs = shlex.join(args.input)
        folder = shlex.quote(args.output)
        print(f"Next:\n  maskmill-data build --input {inputs} --output data --tokenizer {folder}")


def _tag(args: argparse.Namespace) -> None:
    if found := _run_job(args, tag_corpus, model=args.model, **keywords(args, *TAG_OPTIONS)):
        print(f"Wrote {found['entities']:,} entities of {found['documents']:,} documents to {args.output}")
        for type, count in found["types"].items():
            print(printable_line(f"  {type:<24}{count:,}"))
        if "concepts" in found:
            print(f"They are of {len(found['concepts']):,} concepts, and {found['unlinked']:,} are of none.")
            for id, count in list(found["concepts"].items())[:10]:
                print(printable_line(f"  {count:>9,}  {found['concept_names'][id]} [{id}]"))
        if found["reused"]:
            print(f"{found['reused']:,} of the documents had been tagged by an earlier run.")


def _label(args: argparse.Namespace) -> None:
    if _run_job(args, label_corpus, tokenizer=args.tokenizer, **keywords(args, *LABEL_OPTIONS)):
        print(f"Wrote model-labelled text to {args.output}")
        if not storage.is_url(args.output):  # A bucket may need the job's own flags to be reached.
            print(summary.as_lines(labelled.corpus_facts(LabelledCorpus.open(args.output).manifest)))
        flags = shlex.join(
            ["--train", "LABELS", args.output, "--model", args.tokenizer, "--output", "student"]
        )
        print(f"Next:\n  maskmill-train ner-train {flags}")


def _annotate(args: argparse.Namespace) -> None:
    if counts := _run_job(args, annotate_corpus, **keywords(args, *ANNOTATE_OPTIONS)):
        print(annotated.describe(counts, args.output, args.examples))


def _redact(args: argparse.Namespace) -> None:
    if done := _run_job(args, redact_corpus, model=args.model, **keywords(args, *REDACT_OPTIONS)):
        total = sum(done["replaced"].values())
        print(f"Replaced {total:,} values in {done['documents']:,} documents, and wrote {args.output}")
        for type, count in done["replaced"].items():
            print(printable_line(f"  {type:<23} {count:,}"))
        print("Fields:")
        for name, entry in done["fields"].items():
            print(printable_line(f"  {name:<23} {entry['action']:<9} {entry['replaced']:,}"))
        print("Nothing finds everything. Measure what leaks with `maskmill-train ner-eval --redaction`.")


def _inspect(args: argparse.Namespace) -> None:
    if is_labelled_corpus(args.dir):
        if args.html:
            raise InputError(f"{args.dir} is a labelled corpus, and --html is for datasets. Leave it out.")
        print(
            labelled.describe(
                LabelledCorpus.open(args.dir), InspectOptions.pick(vars(args)).examples, args.json
            )
        )
        return
    from pipeline.report.page import render_page
    from pipeline.report.survey import survey

    check_output_file(args.html, "--html", [args.dir])
    found = survey(args.dir, InspectOptions.pick(vars(args)).examples)
    print(json.dumps(found.as_json(), indent=2) if args.json else found.as_text(), flush=True)
    for warning in advice.warnings_for(found.manifest):
        log.warning(warning)
    if args.html:
        write_output_file(args.html, "--html", render_page(found).encode(errors="replace"))


def _verify(args: argparse.Namespace) -> None:
    from pipeline.report.verify import find_damage

    manifest = (
        LabelledCorpus.open(args.dir).manifest if is_labelled_corpus(args.dir) else read_manifest(args.dir)
    )
    if damage := list(find_damage(args.dir, manifest)):
        listed = "".join(f"\n  {line}" for line in damage)
        raise InputError(f"{args.dir} is damaged. Copy these files again, or make it anew:{listed}")
    records = sum(map(manifest.records, manifest.splits))
    print(f"{args.dir} is whole: {len(manifest.all_shards()):,} shards, {records:,} records.")


def _parser() -> Parser:
    parser = Parser(
        prog="maskmill-data", description="Turn raw text into pre-training data, or label or tag it."
    )
    parser.add_argument("--version", action="version", version=f"maskmill {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    build = add_command(commands, "build", _build, "tokenize, pair, mask and shard a corpus")
    vocab = add_command(commands, "vocab", _vocab, "learn a WordPiece vocabulary from a corpus")
    tag = add_command(commands, "tag", _tag, "find the entities in a corpus, with an export")
    label = add_command(
        commands, "label", _label, "label a corpus with a teacher or term lists, for ner-train"
    )
    annotate = add_command(commands, "annotate", _annotate, "label a corpus with an LLM, for ner-train")
    redact = add_command(commands, "redact", _redact, "copy a corpus without its personal details")
    jobs = (build, vocab, tag, label, annotate, redact)
    for job in jobs:
        job.epilog = "Any other flag goes to Beam: --runner, --project, --dask_client_address and so on."
        job.add_argument(
            "--input",
            nargs="+",
            action="extend",
            required=True,
            metavar="PATH",
            help="files, folders or globs",
        )
        job.add_argument("--output", required=True, metavar="DIR", help="a local, gs:// or s3:// folder")
        job.set_defaults(beam_flags=[])
    build.add_argument(
        "--tokenizer", required=True, help="a hub name, a folder, a tokenizer.json or a vocab.txt"
    )
    label.add_argument("--tokenizer", required=True, help="the student's: its hub name or its folder")
    tag.add_argument("--model", required=True, metavar="EXPORT", help="a folder from maskmill-train export")
    BuildOptions.add_flags(build, "adding")
    redact.add_argument("--model", metavar="EXPORT", help="the tagger: a folder from maskmill-train export")
    Settings.add_flags(build, "rows")
    CurationOptions.add_flags(build, "cleaning")
    VocabOptions.add_flags(vocab, "vocabulary")
    TagOptions.add_flags(tag, "tagging")
    LabelOptions.add_flags(label, "labels")
    TermOptions.add_flags(label, "term lists")
    for job in (tag, label):
        RenameOptions.add_flags(job, "types")
    RedactOptions.add_flags(redact, "masking")
    FieldOptions.add_flags(redact, "fields")
    AnnotateOptions.add_flags(annotate, "asking; the first three are required")
    AnnotationOptions.add_flags(annotate, "reading --examples", shared=setting_names([CorpusOptions]))
    for job in jobs:
        CorpusOptions.add_flags(job, "reading")
        RunOptions.add_flags(job, "running")

    inspect = add_command(commands, "inspect", _inspect, "show a dataset's counts, rates and some rows")
    verify = add_command(commands, "verify", _verify, "check every shard and record of a dataset")
    for reader in (inspect, verify):
        reader.add_argument("dir", metavar="DIR", help="a dataset, or a labelled corpus")
    inspect.add_argument("--html", metavar="FILE", help="also write a page with histograms")
    InspectOptions.add_flags(inspect, "output")
    for command in (*jobs, inspect):
        command.add_argument("--json", action="store_true", help="print the result as JSON")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args, others = parser.parse_known_args(argv)
    if others and "beam_flags" not in args:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    args.beam_flags = others
    if argv is None:  # This process is the command's own.
        gc.disable()  # Collections would walk Beam's modules again and again as they load, and once at exit.
        atexit.register(gc.freeze)
    return exit_status(lambda: args.run(args))
