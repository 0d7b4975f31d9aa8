"""The `maskmill-train` command. Keras loads only when it is needed."""

import os
from collections.abc import Sequence

from maskmill import __version__
from maskmill.base.command import Parser, exit_status
from trainer.exporting import commands as exporting
from trainer.ner import commands as ner
from trainer.pretraining import commands as pretraining
from trainer.process import keep_freed_memory, start_quickly


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return its exit status."""
    parser = Parser(
        prog="maskmill-train", description="Pre-train an encoder, and fine-tune it to tag entities."
    )
    parser.add_argument("--version", action="version", version=f"maskmill {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    pretraining.add_commands(commands)
    ner.add_commands(commands)
    exporting.add_commands(commands)
    args = parser.parse_args(argv)
    os.environ.pop("KERAS_BACKEND", None)  # Only --backend chooses a command's backend.
    if argv is None:  # Run as a program, not called from someone else's Python.
        start_quickly()
    if not getattr(args, "compile_for", None):  # It would only slow the TPU compiler's threads.
        keep_freed_memory()
    return exit_status(lambda: args.run(args))
