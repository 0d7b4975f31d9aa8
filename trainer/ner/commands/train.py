"""The flags of `ner-train`, and what it prints."""

import argparse
import shlex
from typing import Any

from maskmill.annotations.options import AnnotationOptions
from maskmill.base import command
from maskmill.base.options import keywords
from maskmill.base.terminal import printable_line
from trainer.common_flags import add_training_flags, is_chief, print_values
from trainer.ner.evaluation.summary import as_table, format_f1
from trainer.ner.training.api import TRAIN_OPTIONS, train_tagger
from trainer.ner.training.options import ExtraInputs, NerOptions
from trainer.types import Scores


def _print_result(scores: Scores, model: str, dev: str | None) -> None:
    if "f1" in scores:
        print(f"Saved {model}, from step {scores['step']:,}. On {dev or 'the held-out part'}:")
        print(as_table(scores))
    else:
        print(f"Saved {model}. To learn how good it is, score it on gold annotations with ner-eval.")
    if "agreement" in scores:
        agreement = format_f1({"f1": scores["agreement"], "f1_interval": scores["agreement_interval"]})
        print(f"Its agreement with held-out model-labelled text is {agreement}.")
    for type, f1 in scores.get("old_types", {}).items():
        change = f"{f1['before']:.2f} before this run and {f1['after']:.2f} after"
        print(f"The F1 of {printable_line(type)}, on {f1['support']:,} dev entities, is {change}.")
    if scores.get("abbreviations"):
        print("A defined abbreviation takes its long form's type, as that raised the dev F1.")
    print(f"Next:\n  maskmill-train ner-tag --model {shlex.quote(model)} FILE")


def _run(args: argparse.Namespace) -> None:
    flags = keywords(args, *TRAIN_OPTIONS)
    scores = train_tagger(
        args.train, args.model, args.output, dev=args.dev, tokenizer=args.tokenizer, **flags
    )
    if not is_chief(args):
        return
    if args.json:
        print_values(scores, as_json=True)
        return
    from trainer.training.run_folders import RunFolders

    _print_result(scores, RunFolders.find(args.output).model, args.dev)


def add_command(commands: Any) -> None:
    """Adds `ner-train` to the subcommands of `maskmill-train`."""
    parser = command.add_command(commands, "ner-train", _run, "fine-tune an entity tagger, or resume a run")
    parser.add_argument(
        "--train",
        nargs="+",
        action="extend",
        default=[],
        metavar="SOURCE",
        help="annotated files, and folders from `maskmill-data label`",
    )
    parser.add_argument(
        "--dev", metavar="FILE", help="annotations to validate on (default: a tenth of --train)"
    )
    parser.add_argument("--tokenizer", help="for a --model that has none, such as a size")
    ExtraInputs.add_flags(parser, "other labels")
    NerOptions.add_flags(parser, "fine-tuning")
    AnnotationOptions.add_flags(parser, "reading")
    add_training_flags(parser)
