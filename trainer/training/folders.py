"""Where a run keeps its things, and the record of its settings."""

import os
from dataclasses import dataclass
from typing import Any

from pipeline.base import storage
from pipeline.base.errors import InputError
from pipeline.base.options import flag
from pipeline.base.stored_json import dump_json, parse_json
from trainer import files

_RECORD = "run.json"


@dataclass(frozen=True)
class RunFolders:
    root: str
    model: str
    checkpoints: str
    logs: str

    @staticmethod
    def find(output: str | None) -> "RunFolders":
        """Under --output or, without it, where Vertex AI says."""
        variables = {
            "model": "AIP_MODEL_DIR",
            "checkpoints": "AIP_CHECKPOINT_DIR",
            "logs": "AIP_TENSORBOARD_LOG_DIR",
        }
        given = {} if output else {part: os.environ.get(name) for part, name in variables.items()}
        root = output or os.path.dirname((given["model"] or "").rstrip("/"))
        if not root:
            raise InputError("Give --output, the folder for the run. (On Vertex AI, AIP_MODEL_DIR does too.)")
        return RunFolders(root, *(given.get(part) or storage.join(root, part) for part in variables))

    def check_settings(self, settings: dict[str, Any], has_checkpoints: bool) -> None:
        """Refuse to mix two runs in one folder. One that never saved anything may be replaced."""
        content = files.read_in(self.root, _RECORD)
        if not has_checkpoints and not files.names_in(self.model):
            return
        if content is None:
            raise InputError(f"{self.root} holds a model or checkpoints from elsewhere. Use a new --output.")
        stored = parse_json(content, storage.join(self.root, _RECORD)).get("settings", {})
        # A setting that the record lacks is newer than the run, and has its default.
        conflicts = [
            f"{flag(name)} was {stored[name]} and is now {value}"
            for name, value in settings.items()
            if stored.get(name, value) != value
        ]
        if conflicts:
            raise InputError(
                f"{self.root} holds a run with other settings: {'; '.join(conflicts)}. To resume it, repeat "
                f"its settings. To train further, give a new --output and --model {self.model}."
            )

    def record(self, settings: dict[str, Any], sources: dict[str, str]) -> None:
        files.write(self.root, _RECORD, dump_json({"settings": settings, "sources": sources}))
