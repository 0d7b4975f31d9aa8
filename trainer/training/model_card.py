"""The README.md of a model. It ships with the model, so it holds no path and no checksum of the data."""

import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from maskmill import __version__
from maskmill.base import storage
from maskmill.base.options import as_arguments
from maskmill.base.terminal import printable
from trainer.models.folder import StoredModel
from trainer.training.options import TrainingOptions

MODEL_CARD = "README.md"
_LINE_LENGTH = 100


@dataclass(frozen=True)
class Command:
    """How to train a model again. The card puts a placeholder, such as TRAIN_1, where each path stood."""

    name: str  # Such as "pretrain".
    model: str | None  # From `public_name`.
    inputs: Mapping[str, Sequence[str]]  # For each setting that takes paths, a description of each.
    settings: Mapping[str, Any]  # The task's other flags, by keyword. None, False and () are left out.


def public_name(stored: StoredModel) -> str | None:
    """Return a size such as `tiny`, or a hub name with its commit. A model from a folder has neither."""
    if stored.revision:
        return f"{stored.source.partition('@')[0]}@{stored.revision}"
    return None if stored.tensors else stored.source


def format_value(value: Any) -> str:
    """Return a value as text. A float gets at most four decimals."""
    if isinstance(value, float):
        return f"{value:,.4f}".rstrip("0").rstrip(".")
    return str(value)


def _table_cell(text: str) -> str:
    """Escape text for a Markdown table. The name of a type is the user's, and must not become markup."""
    return re.sub(r"[|<>&`*\[\]\\\n]", lambda match: f"&#{ord(match[0])};", printable(text))


def _how_to_train(command: Command, options: TrainingOptions) -> list[str]:
    """Return the lines of the command, and of a table that says what its placeholders stood for."""
    described = {} if command.model else {"MODEL": "A model in a folder"}
    paths: dict[str, Any] = {"model": command.model or "MODEL"}
    for name, descriptions in command.inputs.items():
        paths[name] = [f"{name.upper()}_{number}" for number in range(1, len(descriptions) + 1)]
        described.update(zip(paths[name], descriptions, strict=True))

    rows = [f"maskmill-train {command.name}"]
    for words in as_arguments(paths | {"output": "RUN"} | dict(command.settings) | asdict(options)):
        typed = shlex.join(map(printable, words))
        if len(rows[-1]) + len(typed) > _LINE_LENGTH:
            rows.append("   ")
        rows[-1] += f" {typed}"
    table = [f"| `{name}` | {_table_cell(description)} |" for name, description in described.items()]
    return ["```sh", " \\\n".join(rows), "```", "", "| Input | Was |", "|---|---|", *table, ""]


def write_model_card(
    folder: str,
    title: str,
    usage: str,
    command: Command | None,
    options: TrainingOptions,
    scores: Mapping[str, Any],
) -> None:
    """Write a model's card: how to use it, the command that trained it, and its validation scores."""
    lines = ["---", "tags: [maskmill]", "---", f"# {title}", "", usage]
    lines += ["## Training", "", f"Trained with maskmill {__version__}.", ""]
    if command:
        lines += _how_to_train(command, options)
    lines += ["| Results on held-out data | |", "|---|---|"]
    for name, value in scores.items():
        if isinstance(value, int | float):
            lines.append(f"| {name} | {format_value(value)} |")
    if "step" not in scores:
        lines.append("| none: there was no validation data | |")
    content = "\n".join(lines) + "\n"
    storage.write_bytes(storage.join(folder, MODEL_CARD), content.encode())
