"""Reporting on a run as it trains: the progress bar, the log, and the entries of metrics.jsonl."""

import math
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from maskmill.base.terminal import log, progress_bar
from trainer.backends.contract import Devices
from trainer.training.model_card import format_value
from trainer.training.saver import Saver
from trainer.training.trainable import Task
from trainer.types import Scores


class StepReporter:
    """Advances the progress bar, and logs the mean loss and the speed at regular intervals."""

    def __init__(self, task: Task, devices: Devices, saver: Saver | None, start: int) -> None:
        self._task = task
        self._peak_flops = devices.peak_flops
        self._saver = saver
        self._log_every = min(max(task.steps // 100, 1), 100)
        self._totals = Counter[str]()  # Of the steps in the current logging interval.
        self._interval_start = time.perf_counter()
        self._has_validated = False
        # Without smoothing, the time left is estimated from the mean of all steps, validation included.
        self._bar = progress_bar(
            total=task.steps, initial=start, unit="step", smoothing=0, disable=not devices.is_chief
        )

    def add_step(self, step: int, sums: dict[str, float]) -> None:
        """Count a finished step, given what `training_step` returned for it."""
        self._totals.update(sums)
        if step == self._task.steps or step % self._log_every == 0:
            self._log_interval(step, sums)
        self._bar.update()

    @contextmanager
    def paused(self, validates: bool) -> Iterator[None]:
        """Keep the time that is spent validating and saving out of the training speed."""
        began = time.perf_counter()
        yield
        seconds = time.perf_counter() - began
        self._interval_start += seconds
        # The first validation compiles, so it is also kept out of the bar's estimate of the time left.
        if validates and not self._has_validated and not self._bar.disable:
            self._bar.start_t += seconds
            self._has_validated = True

    def close(self) -> None:
        self._bar.close()

    def _log_interval(self, step: int, last_sums: dict[str, float]) -> None:
        now = time.perf_counter()
        unit = self._task.unit
        loss = self._totals["loss"] / self._totals["rows"]
        speed = self._totals["units"] / (now - self._interval_start)
        self._totals.clear()
        self._interval_start = now

        metrics = {"loss": loss, "learning_rate": last_sums["rate"], f"{unit}_per_second": speed}
        status = f"loss {loss:.3f}, {speed:,.0f} {unit}/s"
        if math.isfinite(last_sums["norm"]):
            metrics["gradient_norm"] = last_sums["norm"]
        if self._task.flops_per_unit and self._peak_flops:
            metrics["share_of_peak"] = speed * self._task.flops_per_unit / self._peak_flops
            status += f", {metrics['share_of_peak']:.0%} of peak"
        self._bar.set_postfix_str(status, refresh=False)
        if self._saver:
            self._saver.add_metrics(step, "train", metrics)


def report_validation(task: Task, saver: Saver, step: int, scores: Scores) -> None:
    """Log a line of scores for each validation dataset, and add them to the metrics."""
    by_dataset = scores.get("datasets", {})
    if len(by_dataset) <= 1 and task.curves[0] in scores:
        by_suffix = {"": scores}
    else:
        by_suffix = {f" on {path}": values for path, values in by_dataset.items()}
    for suffix, values in by_suffix.items():
        shown = [f"{name} {format_value(values[name])}" for name in task.curves if values[name] is not None]
        log.info(f"step {step:,}{suffix}: {', '.join(shown)}")
    for suffix, values in (by_suffix | {"": scores}).items():
        saver.add_metrics(step, f"validation{suffix}", values)
