"""The flags of `ner-eval`, and what it prints."""

import argparse
import json
from typing import Any

from maskmill.annotations.options import AnnotationOptions
from maskmill.base import command
from maskmill.base.options import keywords
from trainer.common_flags import add_json_flag, add_model_flag
from trainer.ner.evaluation.api import EvaluationOptions, evaluate_tagger
from trainer.ner.evaluation.redaction import RedactionOptions
from trainer.ner.evaluation.summary import as_table


def _run(args: argparse.Namespace) -> None:
    flags = keywords(args, EvaluationOptions, RedactionOptions, AnnotationOptions)
    scores = evaluate_tagger(
        args.data,
        args.model,
        predicted=args.predicted,
        predictions=args.predictions,
        html=args.html,
        train=args.train,
        **flags,
    )
    print(json.dumps(scores, indent=2) if args.json else as_table(scores))


def add_command(commands: Any) -> None:
    """Adds `ner-eval` to the subcommands of `maskmill-train`."""
    parser = command.add_command(commands, "ner-eval", _run, "score a tagger by entity")
    parser.add_argument("--data", required=True, metavar="FILE", help="the annotations to score against")
    parser.add_argument("--predictions", metavar="FILE", help="also write the gold and the predicted tags")
    parser.add_argument("--html", metavar="FILE", help="also write a page of the mistakes")
    parser.add_argument(
        "--train", metavar="PATH", help="the run that --model came from, or its training file"
    )
    scored = parser.add_mutually_exclusive_group(required=True)
    add_model_flag(scored, takes_export=True, required=False)
    scored.add_argument("--predicted", metavar="FILE", help="another system's annotations of the same texts")
    add_json_flag(parser)
    EvaluationOptions.add_flags(parser, "scoring")
    RedactionOptions.add_flags(parser, "redaction")
    AnnotationOptions.add_flags(parser, "reading")
