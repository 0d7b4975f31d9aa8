"""The flags of `ner-review` and `ner-suggest`, and what they print."""

import argparse
from typing import Any

from maskmill.annotations.options import AnnotationOptions
from maskmill.base import command
from maskmill.base.options import keywords, setting_names
from maskmill.base.terminal import printable_line
from maskmill.corpus.options import CorpusOptions
from trainer.backends.options import HardwareOptions
from trainer.common_flags import add_json_flag, add_model_flag, print_values
from trainer.ner.curation.review import REVIEW_OPTIONS, ReviewOptions, review_labels
from trainer.ner.curation.suggest import SUGGEST_OPTIONS, SuggestOptions, suggest_texts
from trainer.ner.training.options import NerOptions
from trainer.training.options import TrainingOptions

_SHOWN_SUSPECTS = 5


def _print_how_to_import(output: str, result: dict[str, Any]) -> None:
    if output.endswith(".json"):
        print("Import it into a Label Studio project with this labelling configuration:")
        print(result["label_config"])
    else:
        print("Import it into a doccano project for sequence labelling, as JSONL.")
        print("Export only the approved rows, and name that download with --reviewed when you use it.")


def _print_suspect(suspect: dict[str, Any]) -> None:
    print(printable_line(f"{suspect['place']}: {suspect['text']}"))
    for side, other_side in (("given", "suggested"), ("suggested", "given")):
        differing = [
            f"{span['text']} ({span['type']})" for span in suspect[side] if span not in suspect[other_side]
        ]
        print(printable_line(f"  {side:<11}{', '.join(differing) or 'nothing there'}"))


def _review(args: argparse.Namespace) -> None:
    result = review_labels(args.data, args.model, args.output, **keywords(args, *REVIEW_OPTIONS))
    if args.json:
        print_values(result, as_json=True)
        return
    for suspect in result["suspects"][:_SHOWN_SUSPECTS]:
        _print_suspect(suspect)
    print(f"Wrote {len(result['suspects']):,} suspects to {args.output}, with model-labelled suggestions.")
    _print_how_to_import(args.output, result)


def _suggest(args: argparse.Namespace) -> None:
    result = suggest_texts(args.input, args.model, args.output, **keywords(args, *SUGGEST_OPTIONS))
    if args.json:
        print_values(result, as_json=True)
        return
    print(
        f"Wrote {result['chosen']:,} of {result['candidates']:,} texts ({result['words']:,} words) to "
        f"{args.output}, with model-labelled suggestions."
    )
    _print_how_to_import(args.output, result)


def add_command(commands: Any) -> None:
    """Adds both to the subcommands of `maskmill-train`."""
    review = command.add_command(commands, "ner-review", _review, "find the labels most likely to be wrong")
    suggest = command.add_command(commands, "ner-suggest", _suggest, "choose the texts most worth labelling")
    review.add_argument(
        "--data",
        nargs="+",
        required=True,
        metavar="FILE",
        help="the annotations to check, then any corrections",
    )
    suggest.add_argument(
        "--input", nargs="+", action="extend", required=True, metavar="PATH", help="files, folders or globs"
    )
    for parser in (review, suggest):
        add_model_flag(parser, takes_export=True)
        parser.add_argument(
            "--output",
            required=True,
            metavar="FILE",
            help="a .json for Label Studio, or a .jsonl for doccano",
        )
        add_json_flag(parser)
    ReviewOptions.add_flags(review, "review")
    AnnotationOptions.add_flags(review, "reading")
    NerOptions.add_flags(review, "fine-tuning each fold")
    TrainingOptions.add_flags(review, "optimization")
    HardwareOptions.add_flags(review, "hardware")
    SuggestOptions.add_flags(suggest, "choosing")
    CorpusOptions.add_flags(suggest, "reading")
    AnnotationOptions.add_flags(suggest, "annotations", shared=setting_names([CorpusOptions]))
