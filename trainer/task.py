"""The `maskmill-train` command: its flags, and what it prints. TensorFlow loads only when it is needed."""

import argparse
import json
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from pipeline.base.command import Parser, add_command, exit_status
from pipeline.base.errors import InputError
from trainer.bert.config import SIZES
from trainer.ner.options import ConllOptions, NerOptions, TextOptions
from trainer.pretrain.options import EvaluateOptions, FillMaskOptions, PretrainOptions
from trainer.process import prepare_process
from trainer.training.options import HardwareOptions, TrainingOptions

if TYPE_CHECKING:
    from trainer.training.loop import Run


def _print_values(values: Mapping[str, Any], as_json: bool = False) -> None:
    if as_json:
        print(json.dumps(values, indent=2))
        return
    for name, value in values.items():
        if isinstance(value, dict):
            value = ", ".join(f"{key} {count:,}" for key, count in value.items())
        if value is not None:
            print(f"  {name:<24}{f'{value:,.4f}' if isinstance(value, float) else value}")


def _run(args: argparse.Namespace, *sources: str) -> "Run":
    training, options = TrainingOptions.pick(vars(args)), HardwareOptions.pick(vars(args))
    from trainer.training.folders import RunFolders
    from trainer.training.hardware import find_hardware
    from trainer.training.loop import Run

    named = {name: getattr(args, name) for name in sources}
    return Run(RunFolders.find(args.output), find_hardware(options), options, training, named)


def _pretrain(args: argparse.Namespace) -> None:
    options, run = PretrainOptions.pick(vars(args)), _run(args, "data", "model")
    from trainer.pretrain.run import pretrain

    scores = pretrain(args.data, args.model, options, run)
    if run.hardware.is_chief:
        print(f"Saved {run.folders.model}")
        _print_values(scores)
        model = shlex.quote(run.folders.model)
        print(f"Next:\n  maskmill-train fill-mask --model {model} 'It is a [MASK] day.'")
        print(f"  maskmill-train ner-train --model {model} --train FILE --dev FILE --output ner")


def _evaluate(args: argparse.Namespace) -> None:
    options = EvaluateOptions.pick(vars(args))
    from trainer.pretrain.run import evaluate

    _print_values(evaluate(args.data, args.model, options), options.json)


def _fill_mask(args: argparse.Namespace) -> None:
    options = FillMaskOptions.pick(vars(args))
    from trainer.pretrain.fill_mask import fill_masks

    for text, masks in zip(args.text, fill_masks(args.model, args.text, options.top), strict=True):
        if options.json:
            guesses = [[{"token": token, "score": score} for token, score in mask] for mask in masks]
            print(json.dumps({"text": text, "masks": guesses}, ensure_ascii=False))
            continue
        print(text)
        for mask in masks:
            print("  " + ", ".join(f"{token} {score:.3f}" for token, score in mask))


def _ner_check(args: argparse.Namespace) -> None:
    from trainer.ner.conll import read_tagged

    _print_values(read_tagged(args.file, ConllOptions.pick(vars(args))).counts(), args.json)


def _ner_train(args: argparse.Namespace) -> None:
    from trainer.ner.conll import check_labels, read_tagged

    options = NerOptions.pick(vars(args))
    data, dev = (read_tagged(path, ConllOptions.pick(vars(args))) for path in (args.train, args.dev))
    check_labels(data, dev)
    run = _run(args, "train", "dev", "model")
    from pipeline.tokenizer.files import load_tokenizer
    from trainer.bert.folder import new_or_stored_model
    from trainer.ner.run import fine_tune
    from trainer.ner.scoring import as_table

    stored = new_or_stored_model(args.model, args.tokenizer and load_tokenizer(args.tokenizer))
    scores = fine_tune(stored, data, dev, options, run)
    if run.hardware.is_chief:
        print(f"Saved {run.folders.model}, from step {scores['step']:,}. On {args.dev}:\n{as_table(scores)}")
        print(f"Next:\n  maskmill-train ner-tag --model {shlex.quote(run.folders.model)} FILE")


def _ner_eval(args: argparse.Namespace) -> None:
    from trainer.ner.conll import read_tagged
    from trainer.ner.scoring import as_table

    data = read_tagged(args.data, ConllOptions.pick(vars(args)))
    from trainer.ner.run import evaluate

    scores = evaluate(args.model, data, args.predictions)
    print(json.dumps(scores, indent=2) if args.json else as_table(scores))


def _ner_tag(args: argparse.Namespace) -> None:
    options = TextOptions.pick(vars(args))
    if args.file != "-" and (os.path.isdir(args.file) or not os.access(args.file, os.R_OK)):
        raise InputError(f"{args.file} is not a file that can be read. Check the path.")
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


def _parser() -> Parser:
    parser = Parser(prog="maskmill-train", description="Pre-train BERT, and fine-tune it to tag entities.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    pretrain = add_command(commands, "pretrain", _pretrain, "pre-train a model, or resume a run")
    evaluate = add_command(commands, "evaluate", _evaluate, "measure a model's perplexity on a dataset")
    fill_mask = add_command(commands, "fill-mask", _fill_mask, "guess the [MASK] in some texts")
    ner_check = add_command(commands, "ner-check", _ner_check, "report what a CoNLL or JSON Lines file holds")
    ner_train = add_command(commands, "ner-train", _ner_train, "fine-tune a BERT-CRF, or resume a run")
    ner_eval = add_command(commands, "ner-eval", _ner_eval, "score a tagger by entity")
    ner_tag = add_command(commands, "ner-tag", _ner_tag, "find the entities in lines of raw text")

    stored = "a model's folder or hub name"
    for command in (pretrain, ner_train):
        command.add_argument("--model", required=True, help=f"{stored}, or a size: {', '.join(SIZES)}")
        command.add_argument("--output", metavar="RUN", help="the run's folder (on Vertex AI: AIP_*)")
    for command in (evaluate, fill_mask, ner_eval, ner_tag):
        command.add_argument("--model", required=True, help=stored)
    for command in (pretrain, evaluate):
        command.add_argument(
            "--data", required=True, metavar="DIR", help="a dataset from maskmill-data build"
        )
    fill_mask.add_argument("text", nargs="+", metavar="TEXT", help="a text with one [MASK] or more")
    ner_check.add_argument("file", metavar="FILE", help="tagged sentences")
    ner_train.add_argument("--train", required=True, metavar="FILE", help="tagged sentences to learn from")
    ner_train.add_argument("--dev", required=True, metavar="FILE", help="those that pick the best epoch")
    ner_train.add_argument("--tokenizer", help="for a --model that has none, such as a size")
    ner_eval.add_argument("--data", required=True, metavar="FILE", help="tagged sentences")
    ner_eval.add_argument("--predictions", metavar="FILE", help="also write word, gold tag and predicted tag")
    ner_tag.add_argument("file", nargs="?", default="-", metavar="FILE", help="a text a line (default: -)")
    for command in (ner_check, ner_eval):
        command.add_argument("--json", action="store_true", help="print JSON")

    PretrainOptions.add_flags(pretrain, "pre-training")
    EvaluateOptions.add_flags(evaluate, "scoring")
    FillMaskOptions.add_flags(fill_mask, "output")
    NerOptions.add_flags(ner_train, "fine-tuning")
    TextOptions.add_flags(ner_tag, "reading")
    for command in (ner_check, ner_train, ner_eval):
        ConllOptions.add_flags(command, "reading")
    for command in (pretrain, ner_train):
        TrainingOptions.add_flags(command, "optimization")
        HardwareOptions.add_flags(command, "hardware and checkpoints")
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    args = _parser().parse_args(argv)
    prepare_process()
    return exit_status(lambda: args.run(args))


if __name__ == "__main__":
    raise SystemExit(main())
