"""Where a run keeps its files, and the record of its settings, run.json."""

import os
import uuid
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError
from maskmill.base.options import flag
from maskmill.base.stored_json import as_schema, dump_json, parse_json
from maskmill.outputs.origin import changed_settings
from trainer.training.checkpoints import checkpoint_names

# The files that a run writes in its root folder.
_RECORD = "run.json"
METRICS = "metrics.jsonl"
CURVES = "curves.png"
_FILES = (_RECORD, METRICS, CURVES, "seen_text.npz", "rehearsal.json", "held_out.jsonl")  # With a tagger's.

_VERTEX_VARIABLES = {
    "model": "AIP_MODEL_DIR",
    "checkpoints": "AIP_CHECKPOINT_DIR",
    "logs": "AIP_TENSORBOARD_LOG_DIR",
}
# Every release has recorded these settings, so they tell maskmill's run.json from another program's.
_ALWAYS_RECORDED = {"model", "batch_size", "learning_rate", "warmup", "weight_decay", "clip_norm"}
# The values in effect for runs that were stored before these flags existed.
_VALUES_BEFORE_FLAGS = {"mask_rate": None, "optimizer": "adamw", "schedule": "linear", "softmax": "full"}
# How a message names the settings that have no flag.
_DESCRIPTIONS = {"model_config": "the config.json of --model"}


@dataclass(frozen=True)
class RunRecord:
    """The content of run.json."""

    settings: dict[str, Any]  # All that decides the weights. Data and model are checksums, so they may move.
    sources: dict[str, Any] = field(default_factory=dict)  # The data and the model as the user named them.
    id: str = ""  # Each of the run's checkpoints has it too.
    # For each dataset that was built from a stream, the time windows that the run trains on.
    windows: list[list[str]] = field(default_factory=list)


@dataclass(frozen=True)
class RunFolders:
    """The folders of a run. The last three are inside `root`, unless Vertex AI names others."""

    root: str
    model: str
    checkpoints: str
    logs: str

    @staticmethod
    def find(output: str | None) -> "RunFolders":
        """Return the folders under --output or, without it, those that Vertex AI's variables name."""
        on_vertex = {}
        if not output:
            on_vertex = {name: os.environ.get(variable, "") for name, variable in _VERTEX_VARIABLES.items()}
        root = output or os.path.dirname(on_vertex["model"].rstrip("/"))
        if not root:
            raise InputError("Give --output, the folder for the run. (On Vertex AI, AIP_MODEL_DIR does too.)")
        if root.startswith("s3://"):
            raise InputError(f"TensorFlow can't write its logs to {root}. Use a local or gs:// --output.")
        subfolders = {name: on_vertex.get(name) or storage.join(root, name) for name in _VERTEX_VARIABLES}
        return RunFolders(root, **subfolders)

    @property
    def best_model(self) -> str:
        """Where a run that keeps its last model sets its best one aside."""
        return storage.join(self.root, "best-model")

    def stored_record(self) -> RunRecord | None:
        """Return the record of the run to resume, or None if there is none or it never saved anything.

        Refuses a folder in which a run would replace files that maskmill didn't write.
        """
        # The chief writes the record before any other file. Listing first keeps that order for other hosts.
        existing = self._existing_files()
        record = self.read_record() if existing else None
        if existing and record is None:
            raise InputError(
                f"{self.root} holds files from elsewhere, such as {existing[0]}, and training could replace "
                f"them. Use a new --output. (If this is a maskmill run, restore its {_RECORD}.)"
            )
        has_saved = checkpoint_names(self.checkpoints) or storage.names_in(self.model)
        if record is None or not has_saved:
            return None
        return replace(record, settings=_VALUES_BEFORE_FLAGS | record.settings)

    def record_for(self, new: RunRecord) -> RunRecord:
        """Return `new` with the id of the run that it resumes, or a fresh id. Refuses changed settings."""
        stored = self.stored_record()
        if stored is None:
            return replace(new, id=uuid.uuid4().hex)
        changed = changed_settings(stored.settings, new.settings)
        conflicts = [f"{_DESCRIPTIONS.get(name, flag(name))} {change}" for name, change in changed.items()]
        if conflicts:
            raise InputError(
                f"{self.root} holds a run with other settings: {'; '.join(conflicts)}. To resume it, repeat "
                f"its settings. To train further, give a new --output and --model {self.model}."
            )
        return replace(new, id=stored.id)

    def write_record(self, record: RunRecord) -> None:
        storage.write_bytes(storage.join(self.root, _RECORD), dump_json(asdict(record)))

    def _existing_files(self) -> list[str]:
        """Return the paths of the files that lie where a run writes. TensorBoard logs never replace any."""
        in_root = storage.names_in(self.root)
        paths = [storage.join(self.root, name) for name in _FILES if name in in_root]
        for folder in (self.model, self.best_model, self.checkpoints):
            paths += [storage.join(folder, name) for name in storage.names_in(folder)]
        for folder in (self.model, self.best_model, self.checkpoints, self.logs):
            if os.path.isfile(storage.absolute(folder)):
                paths.append(folder)
        return paths

    def read_record(self) -> RunRecord | None:
        """Return the content of run.json, or None if it is missing or is not a record of maskmill's."""
        path = storage.join(self.root, _RECORD)
        content = storage.read_in(self.root, _RECORD)
        if content is not None:
            with suppress(InputError):
                record = as_schema(parse_json(content, path), RunRecord, path)
                if record.settings.keys() >= _ALWAYS_RECORDED:
                    return record
        return None


def started_from(model: str) -> str | None:
    """Return the --model of the run that a folder is, or is the model of, if its record is still there."""
    for root in (model, model.rstrip("/").rpartition("/")[0]):
        if record := RunFolders(root, "", "", "").read_record():
            return record.sources.get("model")
    return None
