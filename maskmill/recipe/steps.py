"""A step is one ordinary command. It is reused for as long as its inputs and its flags are the same."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import IO, Any

from maskmill.base import storage
from maskmill.base.errors import InputError, RunError
from maskmill.base.options import as_arguments
from maskmill.base.stored_json import dump_json, parse_versioned
from maskmill.base.terminal import capture_signals, log

RECORD = "make.json"
FORMAT_VERSION = 1
_PACKAGES = {"maskmill-data": "pipeline", "maskmill-train": "trainer"}


def _log_until_error(messages: IO[str]) -> str:
    """Logs a command's messages as they come. Returns the error with which they end, if any."""
    for line in filter(None, map(str.rstrip, messages)):
        if line.startswith("error: "):
            return f"{line.removeprefix('error: ')}\n{messages.read()}"
        if line.startswith("warning: "):
            log.warning(line.removeprefix("warning: "))
        else:
            log.info(line)
    return ""


@dataclass(frozen=True)
class Step:
    name: str
    why: str
    seconds: float  # An estimate.
    command: str  # Such as "maskmill-train export".
    flags: Mapping[str, Any]
    output: str
    key: str  # It changes with the flags, and with the content of the inputs.

    @property
    def arguments(self) -> list[str]:
        return [*self.command.split(), *(word for flag in as_arguments(self.flags) for word in flag)]

    @property
    def typed(self) -> str:
        return shlex.join(self.arguments)

    def run(self) -> dict[str, Any]:
        """Run the command, passing its messages on. Returns what it prints with --json."""
        program, *arguments = self.arguments
        # -P keeps a user's own pipeline.py or trainer.py from being taken for ours.
        command = [sys.executable, "-P", "-m", _PACKAGES[program], *arguments, "--json"]
        with (
            capture_signals(at_once=True),
            tempfile.TemporaryFile() as printed,
            subprocess.Popen(command, stdout=printed, stderr=subprocess.PIPE, errors="replace") as process,
        ):
            assert process.stderr
            try:
                error = _log_until_error(process.stderr)
            except KeyboardInterrupt:
                process.terminate()
                process.communicate()  # It saves its work first.
                raise
            if status := process.wait():
                if status < 0:
                    error = f"Signal {-status} ended it, perhaps for lack of memory. Run it again to go on."
                kind = InputError if status == 2 else RunError
                raise kind(f"The step {self.name} failed. {error}".strip())
            printed.seek(0)
            return json.load(printed)


@dataclass(frozen=True)
class _Finished:
    key: str
    result: dict[str, Any]


@dataclass
class Record:
    """The content of make.json."""

    speed: float  # It is measured once, so that the plan stays the same.
    finished: dict[str, _Finished] = field(default_factory=dict)  # By the name of the step's output.

    @staticmethod
    def load(folder: str) -> "Record | None":
        """Refuses a folder with other files, which a step might replace."""
        content = storage.read_in(folder, RECORD)
        if content is None:
            if names := [name for name in storage.names_in(folder) if not name.startswith(".")]:
                raise InputError(
                    f"{storage.join(folder, names[0])} is in the way. Give a new or empty --output."
                )
            return None
        path = storage.join(folder, RECORD)
        return parse_versioned(content, Record, FORMAT_VERSION, path)

    def result_of(self, step: Step) -> dict[str, Any] | None:
        """Returns what the step printed, if it has finished and its output is still there."""
        finished = self.finished.get(os.path.basename(step.output))
        is_there = storage.exists(step.output) or storage.names_in(step.output)
        return finished.result if finished and finished.key == step.key and is_there else None

    def note(self, step: Step, result: dict[str, Any] | None, folder: str) -> None:
        """Store a step's result, or with None that its output is about to change."""
        name = os.path.basename(step.output)
        self.finished.pop(name, None)
        if result is not None:
            self.finished[name] = _Finished(step.key, result)
        content = dump_json({"format_version": FORMAT_VERSION} | asdict(self))
        storage.write_bytes(storage.join(folder, RECORD), content)
