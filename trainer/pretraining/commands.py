"""The flags of `pretrain`, `evaluate` and `fill-mask`, and what they print."""

import argparse
import json
import shlex
from typing import Any

from maskmill.base.command import add_command
from maskmill.base.errors import InputError
from maskmill.base.options import keywords
from maskmill.base.terminal import printable
from trainer.backends import load_keras
from trainer.common_flags import add_json_flag, add_model_flag, add_training_flags, is_chief, print_values
from trainer.pretraining import api
from trainer.pretraining.options import EvaluateOptions, FillMaskOptions, PretrainOptions


def _pretrain(args: argparse.Namespace) -> None:
    results = api.pretrain(args.data, args.model, args.output, **keywords(args, *api.PRETRAIN_OPTIONS))
    if not is_chief(args):
        return
    if args.json or args.compile_for:
        print_values(results, args.json)
        return
    from trainer.training.run_folders import RunFolders

    model = RunFolders.find(args.output).model
    print(f"Saved {model}" + (f", from step {results['step']:,}" if "step" in results else ""))
    epochs = results["dataset_epochs"]
    for path in epochs | results["datasets"]:
        print(f"On {path}:")
        print_values({"epochs": epochs.get(path)} | results["datasets"].get(path, {}))
    print(f"Next:\n  maskmill-train fill-mask --model {shlex.quote(model)} 'It is a [MASK] day.'")
    print(f"  maskmill-train ner-train --model {shlex.quote(model)} --train FILE --output ner")


def _evaluate(args: argparse.Namespace) -> None:
    if len(args.data) > 1:
        raise InputError("evaluate scores one dataset, and --data was given twice. Run it once for each.")
    print_values(api.evaluate(args.data[0], args.model, **keywords(args, EvaluateOptions)), args.json)


def _fill_mask(args: argparse.Namespace) -> None:
    options = FillMaskOptions.pick(vars(args))
    load_keras()
    from trainer.pretraining.fill_mask import fill_masks

    predictions = fill_masks(args.model, args.text, options.top)
    for text, masks in zip(args.text, predictions, strict=True):
        if args.json:
            scored_tokens = [[{"token": token, "score": score} for token, score in mask] for mask in masks]
            print(json.dumps({"text": text, "masks": scored_tokens}, ensure_ascii=False))
            continue
        print(printable(text))
        for mask in masks:
            print("  " + ", ".join(f"{printable(token)} {score:.3f}" for token, score in mask))


def add_commands(commands: Any) -> None:
    """Add `pretrain`, `evaluate` and `fill-mask` to the parser's subcommands."""
    pretrain = add_command(commands, "pretrain", _pretrain, "pre-train a model, or resume a run")
    evaluate = add_command(commands, "evaluate", _evaluate, "measure a model's perplexity on a dataset")
    fill_mask = add_command(commands, "fill-mask", _fill_mask, "predict the [MASK] in some texts")
    pretrain.add_argument(
        "--data",
        required=True,
        nargs="+",
        action="extend",
        metavar="DIR",
        help="datasets from maskmill-data build",
    )
    evaluate.add_argument("--data", required=True, action="append", metavar="DIR", help="a dataset")
    fill_mask.add_argument("text", nargs="+", metavar="TEXT", help="a text with one [MASK] or more")
    PretrainOptions.add_flags(pretrain, "pre-training")
    EvaluateOptions.add_flags(evaluate, "scoring")
    FillMaskOptions.add_flags(fill_mask, "output")
    add_training_flags(pretrain)
    for command in (evaluate, fill_mask):
        add_model_flag(command)
        add_json_flag(command)
