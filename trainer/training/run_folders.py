"""Where a run keeps its things, and the record of its settings."""

import os
import uuid
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.options import flag
from maskmill.base.stored_json import as_schema, dump_json, parse_json
from trainer.training.checkpoints import checkpoint_names

_RECORD = "run.json"
# What the runs that were stored before these flags existed went by.
_WHEN_ABSENT = {"mask_rate": None, "optimizer": "adamw", "schedule": "linear", "softmax": "full"}
_TITLES = {"model_config": "the config.json of --model"}  # For the settings that are no flag.


@dataclass(frozen=True)
class RunRecord:
    settings: dict[str, Any]  # What decides the weights. Data and model stand as checksums, so they may move.
    sources: dict[str, Any] = field(default_factory=dict)  # Those, as the user named them.
    id: str = ""  # Each checkpoint has it too.
    windows: list[list[str]] = field(default_factory=list)  # Of each dataset that comes from a stream.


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
        if root.startswith("s3://"):
            raise InputError(f"TensorFlow can't write its logs to {root}. Use a local or gs:// --output.")
        return RunFolders(root, *(given.get(part) or storage.join(root, part) for part in variables))

    def stored_record(self) -> RunRecord | None:
        """That of the run to resume. One that never saved anything may be replaced."""
        if not checkpoint_names(self.checkpoints) and not storage.names_in(self.model):
            return None
        if (content := storage.read_in(self.root, _RECORD)) is None:
            raise InputError(f"{self.root} holds a model or checkpoints from elsewhere. Use a new --output.")
        where = storage.join(self.root, _RECORD)
        record = as_schema(parse_json(content, where), RunRecord, where)
        return replace(record, settings=_WHEN_ABSENT | record.settings)

    def record_for(self, new: RunRecord) -> RunRecord:
        """Refuses to mix two runs in one folder."""
        if (stored := self.stored_record()) is None:
            return replace(new, id=uuid.uuid4().hex)
        # A setting that the record lacks is newer than the run.
        conflicts = [
            f"{_TITLES.get(name, flag(name))} was {stored.settings[name]} and is now {value}"
            for name, value in new.settings.items()
            if stored.settings.get(name, value) != value
        ]
        if conflicts:
            raise InputError(
                f"{self.root} holds a run with other settings: {'; '.join(conflicts)}. To resume it, repeat "
                f"its settings. To train further, give a new --output and --model {self.model}."
            )
        return replace(new, id=stored.id)

    def write_record(self, record: RunRecord) -> None:
        storage.write_bytes(storage.join(self.root, _RECORD), dump_json(asdict(record)))
