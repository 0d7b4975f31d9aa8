"""What the two commands share: parsing flags, and turning a failure into a message and a status."""

import argparse
import errno
import io
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from maskmill.base.errors import InputError, RunError
from maskmill.base.imports import MissingExtra, naming_extras
from maskmill.base.terminal import as_command, log


class Parser(argparse.ArgumentParser):
    """Reports a mistake in one line, and takes no abbreviations, which a new flag could break."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(allow_abbrev=False, **kwargs)

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"error: {message}. See `{self.prog} --help`.\n")


def add_command(commands: Any, name: str, run: Callable[[argparse.Namespace], None], help: str) -> Parser:
    parser = commands.add_parser(name, help=help, description=f"{help[0].upper()}{help[1:]}.")
    parser.set_defaults(run=run)
    return parser


def exit_status(command: Callable[[], None]) -> int:
    """Run a command, and turn its understood failures into one message and a status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Corpus text may not fit the terminal's encoding.
    with as_command():
        try:
            with naming_extras():
                command()
            sys.stdout.flush()
        except (InputError, MissingExtra) as error:
            log.error(error)
            return 2
        except BrokenPipeError:  # Piped into `head`. Keep Python from complaining as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        except (RunError, OSError) as error:
            is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
            log.error(str(error) + is_full * ". Free some disk space, and run the same command again.")
            return 1
        except KeyboardInterrupt:
            log.info("Interrupted.")
            return 1
    return 0
