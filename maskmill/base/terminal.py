"""Logging, escaping, progress bars and signals.

A job always logs. It draws bars and handles signals only when it runs as a command, not as a function.
"""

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


class _StderrHandler(logging.Handler):
    """Writes escaped log messages to standard error, above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        from tqdm import tqdm

        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        tqdm.write(level + printable(record.getMessage()), sys.stderr)


def printable(text: str) -> str:
    """Escape the control characters in a user's text, except newlines, so that it is safe to print."""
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
    """Run as a command: log to standard error, draw progress bars and handle signals."""
    handler = _StderrHandler()
    old_level = log.level
    old_propagate = log.propagate
    token = _is_command.set(True)
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        yield
    finally:
        log.propagate = old_propagate
        log.setLevel(old_level)
        log.removeHandler(handler)
        _is_command.reset(token)


@contextmanager
def keeping_root_logger() -> Iterator[None]:
    """Stop Beam from configuring the root logger. Its `basicConfig` does nothing if there is a handler."""
    root = logging.getLogger()
    handler = logging.NullHandler()
    root.addHandler(handler)
    try:
        yield
    finally:
        root.removeHandler(handler)


def progress_bar(disable: bool = False, **kwargs: Any) -> Any:
    """Return a progress bar, which takes tqdm's arguments. It redraws rarely when it goes to a log file."""
    from maskmill.base.progress import ProgressBar

    interval = 0.2 if sys.stderr.isatty() else 30
    is_hidden = disable or not _is_command.get()
    return ProgressBar(mininterval=interval, dynamic_ncols=True, disable=is_hidden, **kwargs)


@contextmanager
def capture_signals(at_once: bool) -> Iterator[list[int]]:
    """Yield a list to which each SIGTERM and SIGINT is appended.

    KeyboardInterrupt is raised at the first signal if `at_once`, and otherwise at the second Ctrl-C.
    """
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
