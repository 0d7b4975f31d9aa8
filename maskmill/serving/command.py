"""`maskmill serve` on the command line. The web framework loads only when it runs."""

import argparse
from typing import Any

from maskmill.base import command
from maskmill.base.imports import require
from maskmill.redaction.options import RedactOptions
from maskmill.serving.options import ServeOptions


def _run(args: argparse.Namespace) -> None:
    flags = vars(args)
    require("maskmill.serving.server").serve(args.model, ServeOptions.pick(flags), RedactOptions.pick(flags))


def add_command(commands: Any) -> None:
    """Adds `serve` to the subcommands of `maskmill`."""
    parser = command.add_command(commands, "serve", _run, "put an export behind HTTP")
    parser.epilog = "The server has no accounts and no TLS. To share it, put it behind a proxy."
    parser.add_argument(
        "--model", required=True, metavar="EXPORT", help="a folder from maskmill-train export"
    )
    ServeOptions.add_flags(parser, "serving")
    RedactOptions.add_flags(parser, "for /redact; --rename is for every route")
