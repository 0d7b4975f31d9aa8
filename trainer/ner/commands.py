"""The flags of the `ner-*` commands, and what they print."""

import argparse
import json
import os
import shlex
import sys
from contextlib import nullcontext
from typing import Any

from maskmill.annotations.options import AnnotationOptions
from maskmill.annotations.reading import read_annotations
from maskmill.base.command import add_command
from maskmill.base.errors import InputError
from maskmill.base.options import keywords
from maskmill.base.terminal import printable
from trainer.common_flags import add_json_flag, add_model_flag, add_training_flags, is_chief, print_values
from trainer.ner import api
from trainer.ner.arriving_text import arriving_rows
from trainer.ner.options import LineOptions, NerOptions
from trainer.ner.scoring import as_table
from trainer.ner.tagger import Tagger


def _ner_check(args: argparse.Namespace) -> None:
    counts = read_annotations(args.file, AnnotationOptions.pick(vars(args))).counts()
    examples = {} if args.json else counts.pop("examples", {})
    print_values(
        counts if args.json else {name: value for name, value in counts.items() if value != {}}, args.json
    )
    for fate, some in examples.items():
        print("Adjusted, to leave out a blank at an edge:" if fate == "adjusted" else f"Dropped as {fate}:")
        print(printable("\n".join(f"  {example}" for example in some)))


def _ner_train(args: argparse.Namespace) -> None:
    flags = keywords(args, *api.TRAIN_OPTIONS)
    scores = api.train_tagger(
        args.train, args.model, args.output, dev=args.dev, tokenizer=args.tokenizer, **flags
    )
    if not is_chief(args):
        return
    if args.json:
        print_values(scores, as_json=True)
        return
    from trainer.training.run_folders import RunFolders

    model = RunFolders.find(args.output).model
    print(f"Saved {model}, from step {scores['step']:,}. On {args.dev or 'the held-out part'}:")
    print(as_table(scores))
    print(f"Next:\n  maskmill-train ner-tag --model {shlex.quote(model)} FILE")


def _ner_eval(args: argparse.Namespace) -> None:
    flags = keywords(args, AnnotationOptions)
    scores = api.evaluate_tagger(
        args.data, args.model, predictions=args.predictions, html=args.html, train=args.train, **flags
    )
    print(json.dumps(scores, indent=2) if args.json else as_table(scores))


def _ner_tag(args: argparse.Namespace) -> None:
    options = LineOptions.pick(vars(args))
    if args.file != "-" and (os.path.isdir(args.file) or not os.access(args.file, os.R_OK)):
        raise InputError(f"{args.file} is not a file that can be read. Check the path.")
    tagger = Tagger(args.model)
    source: Any
    with nullcontext(sys.stdin.buffer) if args.file == "-" else open(args.file, "rb") as source:
        for rows in arriving_rows(source, source.name, options):
            for row, entities in zip(rows, tagger.tag_all(row["text"] for row in rows), strict=True):
                line = json.dumps(row | {"entities": list(map(vars, entities))}, ensure_ascii=False)
                sys.stdout.buffer.write(f"{line}\n".encode(errors="backslashreplace"))
            sys.stdout.flush()


def add_commands(commands: Any) -> None:
    ner_check = add_command(commands, "ner-check", _ner_check, "report what a tagged file holds")
    ner_train = add_command(commands, "ner-train", _ner_train, "fine-tune a BERT-CRF, or resume a run")
    ner_eval = add_command(commands, "ner-eval", _ner_eval, "score a tagger by entity")
    ner_tag = add_command(commands, "ner-tag", _ner_tag, "find the entities in lines of raw text")
    ner_check.add_argument("file", metavar="FILE", help="a tagged file, or a BRAT folder")
    ner_train.add_argument("--train", required=True, metavar="FILE", help="the tagged file to learn from")
    ner_train.add_argument("--dev", metavar="FILE", help="picks the best epoch (default: a tenth of --train)")
    ner_train.add_argument("--tokenizer", help="for a --model that has none, such as a size")
    ner_eval.add_argument("--data", required=True, metavar="FILE", help="a tagged file")
    ner_eval.add_argument("--predictions", metavar="FILE", help="also write the gold and the predicted tags")
    ner_eval.add_argument("--html", metavar="FILE", help="also write a page of the mistakes")
    ner_eval.add_argument("--train", metavar="FILE", help="what a model from elsewhere was trained on")
    ner_tag.add_argument("file", nargs="?", default="-", metavar="FILE", help="a text a line (default: -)")
    for command in (ner_eval, ner_tag):
        add_model_flag(command)
    for command in (ner_check, ner_eval):
        add_json_flag(command)
    NerOptions.add_flags(ner_train, "fine-tuning")
    LineOptions.add_flags(ner_tag, "reading")
    for command in (ner_check, ner_train, ner_eval):
        AnnotationOptions.add_flags(command, "reading")
    add_training_flags(ner_train)
