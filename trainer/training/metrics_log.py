"""What a run leaves for people to read: metrics.jsonl, TensorBoard logs, curves and a model card."""

import io
import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import tensorflow as tf

from maskmill.base import storage
from maskmill.base.options import flag
from maskmill.base.terminal import printable
from trainer.training.run_folders import RunFolders

_METRICS = "metrics.jsonl"
Entry = dict[str, Any]


def as_text(value: Any) -> str:
    return f"{value:,.4f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)


class MetricsLog:
    """`add` only takes note, so that training never waits for a disk. The rest is for another thread."""

    def __init__(self, folders: RunFolders, start: int) -> None:
        """Entries after step `start` came from work that was lost, and are dropped, as is a torn one."""
        self._folders, self._entries = folders, list[Entry]()
        for line in (storage.read_in(folders.root, _METRICS) or b"").splitlines() if start else []:
            with suppress(ValueError, LookupError, TypeError):
                if (entry := json.loads(line))["step"] <= start and entry["split"]:
                    self._entries.append(entry)
        self._flushed = len(self._entries)
        self._board = tf.summary.create_file_writer(folders.logs)

    def add(self, step: int, split: str, values: Mapping[str, Any]) -> None:
        numbers = {name: value for name, value in values.items() if isinstance(value, int | float)}
        self._entries.append({"step": step, "split": split, **numbers})

    def flush(self) -> None:
        entries = self._entries[:]
        if len(entries) == self._flushed:
            return
        for entry in entries[self._flushed :]:
            with self._board.as_default(entry["step"]):
                for name in entry.keys() - {"step", "split"}:
                    tf.summary.scalar(f"{entry['split']}/{name}", entry[name])
        self._board.flush()
        self._flushed = len(entries)
        # Written whole, because a file in a bucket can't be appended to.
        content = "".join(json.dumps(entry) + "\n" for entry in entries).encode()
        storage.write_bytes(storage.join(self._folders.root, _METRICS), content)

    def draw_curves(self, scores: Sequence[str]) -> None:
        from matplotlib.figure import Figure

        series = {}
        for split, name in [("train", "loss"), *(("validation", score) for score in scores)]:
            if points := [(e["step"], e[name]) for e in self._entries if e["split"] == split and name in e]:
                series[f"{split} {name.replace('_', ' ')}"] = points
        figure = Figure(figsize=(4 * max(1, len(series)), 3.2), layout="constrained")
        for number, (title, points) in enumerate(series.items(), 1):
            steps, values = zip(*points, strict=True)
            axes = figure.add_subplot(1, len(series), number, title=title, xlabel="step")
            axes.plot(steps, values, marker="o" if len(points) < 30 else None, markersize=4)
            axes.set_yscale("log" if "perplexity" in title and max(values) > 10 * min(values) else "linear")
            axes.grid(alpha=0.3)
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
        storage.write_bytes(storage.join(self._folders.root, "curves.png"), picture.getvalue())

    def write_card(self, title: str, settings: Mapping[str, Any], results: Mapping[str, Any]) -> None:
        lines = ["---", "tags: [maskmill]", "---", f"# {title}", "", "Trained with maskmill.", ""]
        lines += ["| Data and settings | |", "|---|---|"]
        lines += [
            f"| `{flag(name)}` | {_in_table(value)} |"
            for name, value in settings.items()
            if value is not None
        ]
        lines += ["", "| Results on held-out data | |", "|---|---|"]
        lines += [f"| {name} | {as_text(v)} |" for name, v in results.items() if isinstance(v, int | float)]
        lines += [] if results else ["| none: there was no validation data | |"]
        storage.write_bytes(storage.join(self._folders.model, "README.md"), "\n".join([*lines, ""]).encode())


def _in_table(value: Any) -> str:
    """A path is the user's text, and must not become Markdown or HTML."""
    text = printable(" ".join(map(str, value)) if isinstance(value, list) else str(value))
    return re.sub(r"[|<>&`*\[\]\\\n]", lambda match: f"&#{ord(match[0])};", text)
