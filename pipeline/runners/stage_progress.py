"""Showing how far a stage of a local run is: a bar on a terminal, and otherwise a line every few seconds."""

import sys
import time

from maskmill.base.terminal import log, progress_bar

SECONDS_BETWEEN_LINES = 5.0


class StageProgress:
    def __init__(self, label: str, parts: int) -> None:
        self._label = label
        self._parts = parts
        self._finished = 0
        self._documents = 0
        self._last_line = time.monotonic()
        self._bar = progress_bar(
            not sys.stderr.isatty(), total=parts, desc=label, unit="part", delay=0.5, miniters=0, smoothing=0
        )

    def add(self, parts: int = 0, documents: int = 0) -> None:
        self._finished += parts
        self._documents += documents
        counted = f"{self._documents:,} documents" if self._documents else ""
        if not self._bar.disable:
            self._bar.set_postfix_str(counted, refresh=False)
            self._bar.update(parts)
        elif time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            log.info(f"{self._label}: {self._finished:,} of {self._parts:,} parts{counted and ', '}{counted}")

    def close(self) -> None:
        self._bar.close()
