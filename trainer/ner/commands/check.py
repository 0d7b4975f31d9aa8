"""The `ner-check` command, which reports what an annotation file or some term lists hold."""

import argparse
from typing import Any

from maskmill.annotations.annotated_file import nesting_advice
from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.base import command
from maskmill.base.errors import InputError
from maskmill.base.terminal import log, printable, printable_line
from maskmill.terms import report
from maskmill.terms.files import read_lists
from maskmill.terms.options import TermOptions
from trainer.common_flags import add_json_flag, print_values
from trainer.ner.data.findability import choose_longest_span, count_unfindable, estimate_lengths


def _check_terms(args: argparse.Namespace) -> None:
    reading = AnnotationOptions.pick(vars(args))
    lists = read_lists(args.terms, reading.encoding, TermOptions.pick(vars(args)), reading.renaming)
    summary = report.summarize(lists)
    if args.json:
        print_values(summary, as_json=True)
    else:
        print("\n".join(map(printable_line, report.describe(summary))))


def _check_annotations(args: argparse.Namespace) -> None:
    data = read_annotations(args.file, AnnotationOptions.pick(vars(args)))
    flat = data.flat()
    counts: dict[str, Any] = data.counts() | {"unfindable": count_unfindable(flat.passages)}
    if flat is not data:
        lengths = estimate_lengths(data.passages)
        longest_span = choose_longest_span(lengths)
        counts |= {"longest_span": longest_span, "over_longest_span": int((lengths > longest_span).sum())}
    if advice := nesting_advice(flat):
        log.warning(advice)
    if args.json:
        print_values(counts, as_json=True)
        return
    examples = counts.pop("examples", {})
    print_values({name: value for name, value in counts.items() if value != {}})
    for outcome, lines in examples.items():
        print(
            "Adjusted, to leave out whitespace at an edge:"
            if outcome == "adjusted"
            else f"Dropped as {outcome}:"
        )
        for line in lines:
            print(printable(f"  {line}"))


def _ner_check(args: argparse.Namespace) -> None:
    if bool(args.file) == bool(args.terms):
        raise InputError("Give either an annotation file, or --terms with some term lists.")
    if args.terms:
        _check_terms(args)
    else:
        _check_annotations(args)


def add_command(commands: Any) -> None:
    """Adds `ner-check` and its flags to the subcommands of `maskmill-train`."""
    parser = command.add_command(commands, "ner-check", _ner_check, "report what annotations or terms hold")
    parser.add_argument(
        "file", nargs="?", metavar="FILE", help="an annotation file, or a BRAT or WebAnno folder"
    )
    parser.add_argument(
        "--terms", nargs="+", action="extend", metavar="LIST", help="term lists, each as PATH or TYPE=PATH"
    )
    add_json_flag(parser)
    AnnotationOptions.add_flags(parser, "reading")
    TermOptions.add_flags(parser, "term lists")
