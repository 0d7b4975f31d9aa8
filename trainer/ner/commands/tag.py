"""The flags of `ner-tag`, and what it prints."""

import argparse
import os
import sys
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from maskmill.annotations.provenance import model_mark, short_name
from maskmill.base import command
from maskmill.base.errors import InputError
from maskmill.base.terminal import json_line
from trainer.backends.options import InferenceOptions
from trainer.common_flags import add_model_flag
from trainer.ner.commands.streamed_input import LineOptions, streamed_rows
from trainer.ner.tagger import Entity, load_recognizer


def _answer(row: dict[str, Any], entities: list[Entity], model: str) -> dict[str, Any]:
    """Returns the row with its entities and, if it has text to label, the mark of a model's labels."""
    mark = model_mark(model, [entity.span for entity in entities]) if row["text"].strip() else {}
    return row | {"entities": [entity.to_dict() for entity in entities]} | mark


def _run(args: argparse.Namespace) -> None:
    options = LineOptions.pick(vars(args))
    if args.file != "-" and (os.path.isdir(args.file) or not os.access(args.file, os.R_OK)):
        raise InputError(f"{args.file} is not a file that can be read. Check the path.")
    recognizer = load_recognizer(args.model, args.backend)
    recognizer = replace(recognizer, min_score=options.min_score, renaming=options.renaming)
    source: Any
    with nullcontext(sys.stdin.buffer) if args.file == "-" else open(args.file, "rb") as source:
        for rows in streamed_rows(source, source.name, options):
            for row, entities in zip(rows, recognizer.annotate([row["text"] for row in rows]), strict=True):
                line = json_line(_answer(row, entities, short_name(args.model)))
                sys.stdout.buffer.write(f"{line}\n".encode())
            sys.stdout.flush()


def add_command(commands: Any) -> None:
    """Adds `ner-tag` to the subcommands of `maskmill-train`."""
    parser = command.add_command(commands, "ner-tag", _run, "find the entities in lines of raw text")
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="one text a line (default: -)")
    add_model_flag(parser, takes_export=True)
    LineOptions.add_flags(parser, "input and output")
    InferenceOptions.add_flags(parser, "hardware")
