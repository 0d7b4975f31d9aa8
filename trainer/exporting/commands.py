"""The flags of `export`, and what it prints."""

import argparse
import shlex
from typing import Any

from maskmill.annotations.options import AnnotationOptions
from maskmill.base.command import add_command
from maskmill.base.options import keywords
from trainer.common_flags import add_json_flag, add_model_flag, print_values
from trainer.exporting.api import export
from trainer.exporting.options import EXPORT_OPTIONS, ExportOptions, LinkOptions


def _export(args: argparse.Namespace) -> None:
    result = export(args.model, args.output, **keywords(args, *EXPORT_OPTIONS))
    if not args.json:
        print(f"Saved {args.output}")
    print_values(result, args.json)
    if not args.json and result["kind"] == "tagger":
        folder = shlex.quote(args.output)
        print(f"Next:\n  maskmill-train ner-tag --model {folder} FILE")
        print(f"  maskmill-data tag --model {folder} --input CORPUS --output entities")


def add_commands(commands: Any) -> None:
    command = add_command(commands, "export", _export, "write a tagger or an encoder for ONNX Runtime")
    add_model_flag(command)
    command.add_argument("--output", required=True, metavar="DIR", help="a new folder")
    add_json_flag(command)
    ExportOptions.add_flags(command, "export")
    LinkOptions.add_flags(command, "linking")
    AnnotationOptions.add_flags(command, "reading the files of --link")
