"""The `maskmill-data` command: its flags, and what it prints."""

import argparse
import json
import shlex
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pipeline.base import storage
from pipeline.base.command import Parser, add_command, exit_status
from pipeline.base.errors import InputError
from pipeline.base.options import Options, flag, option
from pipeline.base.terminal import log
from pipeline.corpus.options import CorpusOptions
from pipeline.dataset.manifest import read_manifest
from pipeline.dataset.settings import Settings
from pipeline.report import advice, summary
from pipeline.vocab.options import VocabOptions

if TYPE_CHECKING:
    from pipeline.job import Job


@dataclass(frozen=True)
class JobOptions(Options):
    workers: int | None = option(None, "processes of a local run (default: one for each core)", at_least=1)
    overwrite: bool = option(False, "replace what maskmill wrote to --output before")


@dataclass(frozen=True)
class InspectOptions(Options):
    examples: int = option(3, "rows to show", at_least=0)
    json: bool = option(False, "print JSON")


def _job(args: argparse.Namespace) -> "Job":
    from pipeline.job import Job
    from pipeline.runners.launch import Launcher

    options, corpus = JobOptions.pick(vars(args)), CorpusOptions.pick(vars(args))
    own_flags = list(map(flag, vars(args)))
    launcher = Launcher(args.beam_flags, own_flags, options.workers, [*args.input, args.output])
    return Job(args.input, storage.absolute(args.output), options.overwrite, corpus, launcher)


def _build(args: argparse.Namespace) -> None:
    started, settings, job = time.monotonic(), Settings.pick(vars(args)), _job(args)
    job.build(settings, args.tokenizer)
    if job.launcher.is_dry_run:
        print("The job is valid. As this is a dry run, nothing was submitted or written.")
        return
    manifest, folder = read_manifest(job.output), shlex.quote(args.output)
    print(f"Built {args.output} in {time.monotonic() - started:.1f} s")
    print(summary.as_lines(summary.dataset_facts(manifest)), flush=True)
    for warning in advice.warnings_for(manifest):
        log.warning(warning)
    print(f"Next:\n  maskmill-data inspect {folder}")
    print(f"  maskmill-train pretrain --data {folder} --output run --model tiny")


def _vocab(args: argparse.Namespace) -> None:
    from pipeline.stages.learn import REPORT

    options, job = VocabOptions.pick(vars(args)), _job(args)
    job.learn_vocabulary(options)
    if job.launcher.is_dry_run:
        return
    stats = json.loads(storage.read_bytes(storage.join(job.output, REPORT)))
    print(f"Learned {stats['pieces']:,} pieces into {args.output}")
    print(summary.as_lines(summary.corpus_facts(stats)), flush=True)
    for warning in advice.skipped_warnings(stats, REPORT):
        log.warning(warning)
    if stats["pieces"] < options.size:
        log.warning(
            f"The corpus has too few different words for {options.size:,} pieces. Add text, or lower --size."
        )
    inputs, folder = shlex.join(args.input), shlex.quote(args.output)
    print(f"Next:\n  maskmill-data build --input {inputs} --output data --tokenizer {folder}")


def _inspect(args: argparse.Namespace) -> None:
    from pipeline.report.page import render_page
    from pipeline.report.survey import survey

    found = survey(args.dir, InspectOptions.pick(vars(args)).examples)
    print(json.dumps(found.as_json(), indent=2) if args.json else found.as_text(), flush=True)
    for warning in advice.warnings_for(found.manifest):
        log.warning(warning)
    if args.html:
        storage.write_bytes(args.html, render_page(found).encode())


def _verify(args: argparse.Namespace) -> None:
    from pipeline.report.verify import find_damage

    manifest = read_manifest(args.dir)
    if damage := list(find_damage(args.dir, manifest)):
        listed = "".join(f"\n  {line}" for line in damage)
        raise InputError(f"{args.dir} is damaged. Copy these files again, or rebuild the dataset:{listed}")
    records = sum(map(manifest.records, manifest.splits))
    print(f"{args.dir} is whole: {len(manifest.files()) - 1:,} shards, {records:,} records.")


def _parser() -> Parser:
    parser = Parser(prog="maskmill-data", description="Turn raw text into BERT pre-training data.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    build = add_command(commands, "build", _build, "tokenize, pair, mask and shard a corpus")
    vocab = add_command(commands, "vocab", _vocab, "learn a WordPiece vocabulary from a corpus")
    for job in (build, vocab):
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
    Settings.add_flags(build, "rows")
    VocabOptions.add_flags(vocab, "vocabulary")
    for job in (build, vocab):
        CorpusOptions.add_flags(job, "reading")
        JobOptions.add_flags(job, "running")

    inspect = add_command(commands, "inspect", _inspect, "show a dataset's counts, rates and some rows")
    verify = add_command(commands, "verify", _verify, "check every shard and record of a dataset")
    for reader in (inspect, verify):
        reader.add_argument("dir", metavar="DIR", help="the dataset")
    inspect.add_argument("--html", metavar="FILE", help="also write a page with histograms")
    InspectOptions.add_flags(inspect, "output")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = _parser()
    args, others = parser.parse_known_args(argv)
    if others and "beam_flags" not in args:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    args.beam_flags = others
    return exit_status(lambda: args.run(args))
