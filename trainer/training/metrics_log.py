"""What a run leaves for people to read: metrics.jsonl, TensorBoard logs and curves."""

import io
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import tensorflow as tf

from maskmill.base import storage
from trainer.training.run_folders import CURVES, METRICS, RunFolders
from trainer.training.trainable import Curve, Finding

Entry = dict[str, Any]  # A line of metrics.jsonl: `step`, `split`, and a number for each metric.


class MetricsLog:
    """The metrics of a run, which go on from those stored up to step `start`.

    `add` only appends to a list, so that training never waits for a disk. The saver's thread calls the rest.
    """

    def __init__(self, folders: RunFolders, start: int) -> None:
        self._root = folders.root
        self._entries = _stored_entries(folders.root, start) if start else []
        self._flushed_count = len(self._entries)
        self._tensorboard = tf.summary.create_file_writer(folders.logs)

    def add(self, step: int, split: str, values: Mapping[str, Any]) -> None:
        """Add an entry with those of the values that are numbers."""
        self._entries.append({"step": step, "split": split, **_numbers_in(values)})

    def flush(self) -> None:
        """Write the new entries to the TensorBoard logs and to metrics.jsonl."""
        entries = self._entries.copy()  # The training thread may add more meanwhile.
        if len(entries) == self._flushed_count:
            return
        for entry in entries[self._flushed_count :]:
            with self._tensorboard.as_default(entry["step"]):
                for name in entry.keys() - {"step", "split"}:
                    tf.summary.scalar(f"{entry['split']}/{name}", entry[name])
        self._tensorboard.flush()
        self._flushed_count = len(entries)
        # The whole file is rewritten, because a file in a bucket can't be appended to.
        content = "".join(json.dumps(entry) + "\n" for entry in entries)
        storage.write_bytes(storage.join(self._root, METRICS), content.encode())

    def curve(self, split: str, name: str) -> Curve:
        """Return the logged values of one metric."""
        return [
            (entry["step"], entry[name])
            for entry in self._entries
            if entry["split"] == split and name in entry
        ]

    def draw_curves(self, score_names: Sequence[str], findings: Sequence[Finding] = ()) -> None:
        """Plot the training loss and these validation scores, side by side, in curves.png."""
        from matplotlib.figure import Figure

        metrics = [("train", "loss")] + [("validation", name) for name in score_names]
        curves = {
            f"{split} {name.replace('_', ' ')}": points
            for split, name in metrics
            if (points := self.curve(split, name))
        }
        figure = Figure(figsize=(4 * max(1, len(curves)), 3.2), layout="constrained")
        for column, (title, points) in enumerate(curves.items(), 1):
            steps, values = zip(*points, strict=True)
            axes = figure.add_subplot(1, len(curves), column, title=title, xlabel="step")
            axes.plot(steps, values, marker="o" if len(points) < 30 else None, markersize=4)
            if "perplexity" in title and max(values) > 10 * min(values):
                axes.set_yscale("log")
            axes.grid(alpha=0.3)
            _mark_steps(axes, findings)
        if labels := dict.fromkeys(finding.label for finding in findings if finding.step is None):
            figure.suptitle("; ".join(labels), color="C3", fontsize="medium")
        picture = io.BytesIO()
        figure.savefig(picture, format="png", dpi=110)
        storage.write_bytes(storage.join(self._root, CURVES), picture.getvalue())


def _mark_steps(axes: Any, findings: Sequence[Finding]) -> None:
    """Draw a labelled line at the step of each finding that has one."""
    marks = dict.fromkeys((finding.step, finding.label) for finding in findings if finding.step is not None)
    for number, (step, label) in enumerate(marks):
        axes.axvline(step, color=f"C{3 + number}", linestyle="--", label=f"{label}: step {step:,}")
    if marks:
        axes.legend(fontsize="small")


def _stored_entries(root: str, last_step: int) -> list[Entry]:
    """Read the intact lines of metrics.jsonl up to `last_step`. Later ones came from work that was lost."""
    entries = []
    for line in (storage.read_in(root, METRICS) or b"").splitlines():
        with suppress(ValueError, LookupError, TypeError):
            entry = json.loads(line)
            if entry["step"] <= last_step and entry["split"]:
                entries.append(entry)
    return entries


def _numbers_in(values: Mapping[str, Any]) -> dict[str, float]:
    return {name: value for name, value in values.items() if isinstance(value, int | float)}
