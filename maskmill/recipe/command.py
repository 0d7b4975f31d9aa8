"""The flags of `maskmill make`, and what it prints."""

import argparse
import json
import shlex
from typing import Any

from maskmill.annotations.options import AnnotationOptions
from maskmill.base import command
from maskmill.base.options import keywords, setting_names
from maskmill.base.terminal import printable_line
from maskmill.corpus.options import CorpusOptions
from maskmill.recipe.options import SETTINGS, MakeOptions
from maskmill.recipe.page import COLUMNS, table_row
from maskmill.terms.options import TermOptions


def _lines(result: dict[str, Any]) -> list[str]:
    if "taggers" not in result:
        return [step["command"] for step in result["steps"]]
    rows = [COLUMNS, *(table_row(name, tagger) for name, tagger in result["taggers"].items())]
    table = [name.ljust(12) + "".join(cell.rjust(16) for cell in cells) for name, *cells in rows]
    return [
        *table,
        f"Saved {result['export']}, from {result['chosen']}. The report is {result['page']}.",
        *(f"- {advice}" for advice in result["next"]),
        "Next:",
        f"  maskmill serve --model {shlex.quote(result['export'])}",
    ]


def _run(args: argparse.Namespace) -> None:
    from maskmill.recipe.making import make

    result = make(args.output, **keywords(args, *SETTINGS))
    print(json.dumps(result, indent=2) if args.json else "\n".join(map(printable_line, _lines(result))))


def add_command(commands: Any) -> None:
    """Adds `make` to the subcommands of `maskmill`."""
    parser = command.add_command(commands, "make", _run, "make a tagger from whatever you have")
    parser.add_argument("--output", required=True, metavar="DIR", help="a new folder, or one to go on in")
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    MakeOptions.add_flags(parser, "inputs and budget")
    AnnotationOptions.add_flags(parser, "reading annotations")
    CorpusOptions.add_flags(parser, "reading raw text", shared=setting_names([AnnotationOptions]))
    TermOptions.add_flags(parser, "reading term lists")
