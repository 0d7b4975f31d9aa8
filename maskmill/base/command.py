"""What the two commands share: parsing flags, and turning a failure into a message and an exit status."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from maskmill.base.errors import InputError, RunError
from maskmill.base.imports import MissingExtra, explain_missing_extra
from maskmill.base.terminal import as_command, log, printable_line

_DISK_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _StoreOnce(argparse.Action):
    """Stores a flag's value, where argparse's own action would silently drop an earlier one.

    A second path or name is refused, as the user probably wants both. A second number or choice overrides
    the first with a warning, because scripts append such flags to a list of defaults.
    """

    def __call__(self, parser: Any, namespace: Any, value: Any, option_string: str | None = None) -> None:
        earlier = parser.given.get(self.dest, value)
        if earlier != value:
            repeat = f"{option_string} is given twice, as {earlier} and as {value}"
            is_overridable = self.nargs is None and (self.choices or self.type in (int, float))
            if not is_overridable:
                parser.error(f"{repeat}. Give it once")
            print(printable_line(f"warning: {repeat}. Using {value}."), file=sys.stderr)
        parser.given[self.dest] = value
        setattr(namespace, self.dest, value)


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, and accepts no abbreviated flags, which a new flag could break."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_abbrev=False, **kwargs)
        self.given: dict[str, Any] = {}  # The values seen so far on this command line, by destination.
        self.register("action", None, _StoreOnce)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.given = {}
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {printable_line(message)}. See `{self.prog} --help`.\n")


def add_command(commands: Any, name: str, run: Callable[[argparse.Namespace], None], help: str) -> Parser:
    """Add a subcommand that calls `run` with its parsed flags, and return its parser."""
    parser = commands.add_parser(name, help=help, description=f"{help[0].upper()}{help[1:]}.")
    parser.set_defaults(run=run)
    return parser


def exit_status(command: Callable[[], None]) -> int:
    """Run a command and return its exit status. An expected failure is logged with no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Corpus text may not fit the terminal's encoding.
    with as_command():
        try:
            with explain_missing_extra():
                command()
            sys.stdout.flush()
        except (InputError, MissingExtra) as error:
            log.error(error)
            return 2
        except BrokenPipeError:  # Piped into `head`. Keep Python from complaining as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        except (RunError, OSError) as error:
            message = str(error)
            if getattr(error, "errno", None) in _DISK_FULL:
                message += ". Free some disk space, and run the same command again."
            log.error(message)
            return 1
        except KeyboardInterrupt:
            log.info("Interrupted.")
            return 1
    return 0
