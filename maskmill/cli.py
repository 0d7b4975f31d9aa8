"""The `maskmill` command."""

from collections.abc import Sequence

from maskmill import __version__
from maskmill.base.command import Parser, exit_status
from maskmill.recipe import command as recipe
from maskmill.serving import command as serving


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and return its exit status."""
    parser = Parser(prog="maskmill", description="Make an entity tagger, and serve it.")
    parser.add_argument("--version", action="version", version=f"maskmill {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    recipe.add_command(commands)
    serving.add_command(commands)
    args = parser.parse_args(argv)
    return exit_status(lambda: args.run(args))
