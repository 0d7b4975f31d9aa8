"""How a job speaks. It always logs; it draws bars and takes signals only while it runs as a command."""

import json
import logging
import re
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

log = logging.getLogger("maskmill")
_is_command = ContextVar("is_command", default=False)
# Characters that `json.dumps` leaves raw, though they steer a terminal, split a line or can't be encoded.
_UNSAFE_IN_JSON_LINES = re.compile(r"[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


class _StandardError(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        tqdm.write(level + printable(record.getMessage()), sys.stderr)  # Above any bar.


def printable(text: str) -> str:
    """Users' text with its control characters spelt out, so that it can't steer a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def printable_line(text: str) -> str:
    """Escape control characters and newlines, for a string that must stay on one line, such as a type."""
    return printable(text).replace("\n", "\\n")


def json_line(value: Any) -> str:
    """Return one JSON Lines row, without the final newline.

    Non-ASCII text stays readable. Control characters, U+2028, U+2029 and lone surrogates are escaped.
    """
    row = json.dumps(value, ensure_ascii=False)
    return _UNSAFE_IN_JSON_LINES.sub(lambda match: f"\\u{ord(match[0]):04x}", row)


@contextmanager
def as_command() -> Iterator[None]:
    """Hand the terminal to the jobs that run inside."""
    handler, level, propagates = _StandardError(), log.level, log.propagate
    token = _is_command.set(True)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.propagate = propagates
        log.setLevel(level)
        log.removeHandler(handler)
        _is_command.reset(token)


@contextmanager
def keeping_root_logger() -> Iterator[None]:
    """Beam calls `logging.basicConfig`, which is the program's to call. Any handler makes it do nothing."""
    root, handler = logging.getLogger(), logging.NullHandler()
    root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)


def progress_bar(disable: bool = False, **kwargs: Any) -> Any:
    """A tqdm bar that redraws rarely when it goes to a log file."""
    from tqdm import tqdm

    interval = 0.2 if sys.stderr.isatty() else 30
    return tqdm(mininterval=interval, dynamic_ncols=True, disable=disable or not _is_command.get(), **kwargs)


@contextmanager
def noting_stops(at_once: bool) -> Iterator[list[int]]:
    """Lists each SIGTERM and Ctrl-C. KeyboardInterrupt is raised `at_once`, or else at the second Ctrl-C."""
    received: list[int] = []

    def on_signal(number: int, _: Any) -> None:
        received.append(number)
        if at_once or received.count(signal.SIGINT) > 1:
            raise KeyboardInterrupt

    numbers = (signal.SIGTERM, signal.SIGINT) if _is_command.get() else ()
    previous = {number: signal.signal(number, on_signal) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler or signal.SIG_DFL)
