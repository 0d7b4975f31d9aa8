"""The flags of the `ner-*` commands, and what they print."""

import argparse
import json
import os
import shlex
import sys
from contextlib import nullcontext
from dataclasses import asdict
from typing import Any

from pipeline.base.command import add_command
from pipeline.base.errors import InputError
from pipeline.base.options import keywords
from trainer.backends import load_keras
from trainer.common_flags import add_json_flag, add_model_flag, add_training_flags, is_chief, print_values
from trainer.ner import api
from trainer.ner.conll import read_tagged
from trainer.ner.options import ConllOptions, NerOptions, TextOptions
from trainer.ner.scoring import as_table


def _ner_check(args: argparse.Namespace) -> None:
    print_values(read_tagged(args.file, ConllOptions.pick(vars(args))).counts(), args.json)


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
    print(f"Saved {model}, from step {scores['step']:,}. On {args.dev}:\n{as_table(scores)}")
    print(f"Next:\n  maskmill-train ner-tag --model {shlex.quote(model)} FILE")


def _ner_eval(args: argparse.Namespace) -> None:
    flags = keywords(args, ConllOptions)
    scores = api.evaluate_tagger(args.data, args.model, predictions=args.predictions, **flags)
    print(json.dumps(scores, indent=2) if args.json else as_table(scores))


def _ner_tag(args: argparse.Namespace) -> None:
    options = TextOptions.pick(vars(args))
    if args.file != "-" and (os.path.isdir(args.file) or not os.access(args.file, os.R_OK)):
        raise InputError(f"{args.file} is not a file that can be read. Check the path.")
    load_keras()
    from trainer.ner.lines import arriving_lines
    from trainer.ner.tagger import Tagger

    tagger = Tagger(args.model)
    source: Any
    with nullcontext(sys.stdin.buffer) if args.file == "-" else open(args.file, "rb") as source:
        for texts in arriving_lines(source, source.name, options.encoding):
            for text, entities in zip(texts, tagger.tag_all(texts), strict=True):
                line = json.dumps({"text": text, "entities": list(map(asdict, entities))}, ensure_ascii=False)
                sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.flush()


def add_commands(commands: Any) -> None:
    ner_check = add_command(commands, "ner-check", _ner_check, "report what a CoNLL or JSON Lines file holds")
    ner_train = add_command(commands, "ner-train", _ner_train, "fine-tune a BERT-CRF, or resume a run")
    ner_eval = add_command(commands, "ner-eval", _ner_eval, "score a tagger by entity")
    ner_tag = add_command(commands, "ner-tag", _ner_tag, "find the entities in lines of raw text")
    ner_check.add_argument("file", metavar="FILE", help="tagged sentences")
    ner_train.add_argument("--train", required=True, metavar="FILE", help="tagged sentences to learn from")
    ner_train.add_argument("--dev", required=True, metavar="FILE", help="those that pick the best epoch")
    ner_train.add_argument("--tokenizer", help="for a --model that has none, such as a size")
    ner_eval.add_argument("--data", required=True, metavar="FILE", help="tagged sentences")
    ner_eval.add_argument("--predictions", metavar="FILE", help="also write word, gold tag and predicted tag")
    ner_tag.add_argument("file", nargs="?", default="-", metavar="FILE", help="a text a line (default: -)")
    for command in (ner_eval, ner_tag):
        add_model_flag(command)
    for command in (ner_check, ner_eval):
        add_json_flag(command)
    NerOptions.add_flags(ner_train, "fine-tuning")
    TextOptions.add_flags(ner_tag, "reading")
    for command in (ner_check, ner_train, ner_eval):
        ConllOptions.add_flags(command, "reading")
    add_training_flags(ner_train)
