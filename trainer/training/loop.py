"""The training loop: resuming, stepping, validating, saving and stopping."""

import math
import time
import zlib
from collections import Counter, deque
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from typing import Any

from maskmill.base import storage
from maskmill.base.errors import InputError, RunError
from maskmill.base.terminal import log, noting_stops, progress_bar
from trainer.models.folder import CONFIG
from trainer.models.tensor_files import SAFETENSORS
from trainer.models.weights import snapshot
from trainer.training.checkpoints import Checkpoints
from trainer.training.feeding import feeding
from trainer.training.metrics_log import as_text
from trainer.training.optimizer import Optimizer
from trainer.training.run import Run
from trainer.training.run_folders import RunRecord
from trainer.training.saver import Saver
from trainer.training.step import training_step
from trainer.training.trainable import Task
from trainer.types import Scores, Sums


@dataclass
class _Progress:
    step: int = 0  # The last whose results have been read.
    scores: Scores = field(default_factory=dict)  # Of the model that is kept.


class _Loop:
    def __init__(self, task: Task, run: Run, task_settings: dict[str, Any]) -> None:
        self.task, self.run, self.devices = task, run, run.devices
        self.record = run.folders.record_for(
            RunRecord(task_settings | asdict(run.options), run.sources, windows=run.windows)
        )
        checkpoints = Checkpoints(
            run.folders.checkpoints, run.devices.options.keep_checkpoints, self.record.id
        )
        with run.devices.scope():
            scales_loss = run.devices.precision == "float16"
            self.optimizer = Optimizer(task, run.options, scales_loss, run.devices.counter_dtype)
        self.progress = _Progress(**checkpoints.restore(self.optimizer.state()) or {})
        if run.devices.hosts > 1 and not run.devices.agree_on(self.progress.step):
            raise InputError("The workers found different checkpoints. Give all of them one shared --output.")
        if run.devices.hosts > 1 and not run.devices.agree_on(zlib.crc32(ascii(run.windows).encode()) >> 1):
            raise RunError("A window of --data was finished while the workers started. Start them all again.")
        self.saver = (
            Saver(task, run.folders, checkpoints, self.progress.step) if run.devices.is_chief else None
        )
        if self.saver:
            run.folders.write_record(self.record)
        self.totals, self.since = Counter[str](), time.perf_counter()  # Since the last line of the log.

    def train(self) -> None:
        task, devices, start = self.task, self.devices, self.progress.step
        if start:
            log.info(f"Resuming {self.run.folders.root} after step {start:,} of {task.steps:,}.")
        if start == task.steps:
            return
        log.info(f"Training on {devices.describe()}. Attention: {devices.attention}.")
        if task.scores_at_start and not start:
            self._validate()
        step, unread = training_step(task, self.optimizer, devices, self.run.options), deque[Sums]()
        self.bar = progress_bar(total=task.steps, initial=start, unit="step", disable=not devices.is_chief)
        with (
            noting_stops(at_once=False) as signals,
            self.bar,
            feeding(task, start, devices, self.run.options.batch_size) as batches,
        ):
            self.since = time.perf_counter()
            for number in range(start + 1, task.steps + 1):
                unread.append(step(batches, number - 1, len(signals)))
                # Several hosts must stop at one step, so they go by the sum that all of them read.
                stops = len(unread) > devices.steps_ahead and self._read(unread.popleft())
                stops = stops or (bool(signals) and devices.hosts == 1)
                is_last = number == task.steps
                validates = is_last or number % task.validate_every == 0
                saves = is_last or stops or number % devices.options.checkpoint_every == 0
                if validates or saves:
                    while unread:  # Nothing is scored or saved past a step that wasn't finite.
                        stops = self._read(unread.popleft()) or stops
                    step.settle()
                    self._pause(validates, saves or stops)
                if stops and not is_last:
                    self.wait()
                    raise RunError(f"Stopped and saved after step {number:,}. The same command resumes.")

    def _read(self, results: Sums) -> bool:
        """Take in the oldest step's results. Gives whether a host wants to stop."""
        sums, progress = {name: float(value) for name, value in results.items()}, self.progress
        # In float16 an overflowing gradient is routine: the step is skipped and the loss scale halved.
        if not math.isfinite(sums["loss"] + (0 if self.optimizer.scales_loss else sums["norm"])):
            raise RunError(
                f"The loss or its gradient is not finite at step {progress.step + 1:,}. The checkpoints "
                "are intact. Try --precision float32, or start a run with a lower --learning-rate in a new "
                f"--output, from {self.run.folders.model} if that has been saved."
            )
        progress.step += 1
        self.totals.update(sums)
        if progress.step == self.task.steps or progress.step % min(max(self.task.steps // 100, 1), 100) == 0:
            self._log(sums)
        self.bar.update()
        return bool(sums["stop"])

    def _log(self, last: dict[str, float]) -> None:
        task, totals, now = self.task, self.totals, time.perf_counter()
        loss, speed = totals["loss"] / totals["rows"], totals["units"] / (now - self.since)
        values = {"loss": loss, "learning_rate": last["rate"], f"{task.unit}_per_second": speed}
        shown = f"loss {loss:.3f}, {speed:,.0f} {task.unit}/s"
        if math.isfinite(last["norm"]):
            values["gradient_norm"] = last["norm"]
        if task.flops_per_unit and (peak := self.devices.peak_flops):
            values["share_of_peak"] = speed * task.flops_per_unit / peak
            shown += f", {values['share_of_peak']:.0%} of peak"
        self.bar.set_postfix_str(shown, refresh=False)
        if self.saver:
            self.saver.note(self.progress.step, "train", values)
        self.totals, self.since = Counter[str](), now

    def _pause(self, validates: bool, saves: bool) -> None:
        paused = time.perf_counter()
        # The best model is saved with a checkpoint, or a resumed run could take a worse one for the best.
        is_best = validates and self._validate()
        if self.saver and (saves or is_best):
            state, exports = snapshot(self.optimizer.state()), is_best or not self.task.best_by
            self.saver.save(state, asdict(self.progress), exports)
        self.since += time.perf_counter() - paused

    def _validate(self) -> bool:
        """Gives whether the model is the best so far."""
        task, progress = self.task, self.progress
        scores = task.validate(progress.step == task.steps)
        is_best = bool(task.best_by and scores[task.best_by] > progress.scores.get(task.best_by, -math.inf))
        if scores and (is_best or not task.best_by):
            start = progress.scores.get("start") if progress.step else scores
            progress.scores = scores | {"step": progress.step} | ({"start": start} if start else {})
        if self.saver and scores:
            self._report(self.saver, scores)
        return is_best

    def _report(self, saver: Saver, scores: Scores) -> None:
        step, of_each = self.progress.step, scores.get("datasets", {})
        is_of_one = len(of_each) <= 1 and self.task.curves[0] in scores
        named = {"": scores} if is_of_one else {f" on {path}": values for path, values in of_each.items()}
        for title, values in named.items():
            shown = (
                f"{name} {as_text(values[name])}" for name in self.task.curves if values[name] is not None
            )
            log.info(f"step {step:,}{title}: {', '.join(shown)}")
        for title, values in (named | {"": scores}).items():
            saver.note(step, f"validation{title}", values)

    def wait(self) -> None:
        if self.saver:
            self.saver.wait()

    def finish(self) -> None:
        if not self.saver:
            return
        self.wait()
        folder, scores = self.run.folders.model, self.progress.scores
        if not all(storage.exists(storage.join(folder, name)) for name in (CONFIG, SAFETENSORS)):
            self.saver.export_again(scores["step"] if self.task.best_by else self.task.steps)
        settings = {name: value for name, value in self.record.settings.items() if name != "model_config"}
        self.saver.metrics.write_card(self.task.title, settings | self.record.sources, scores)


def train(task: Task, run: Run, task_settings: dict[str, Any]) -> Scores:
    """Train to the end, from the last checkpoint if there is one. Gives the kept model's scores.

    `task_settings` are the task's own flags, with data and model as fingerprints.
    """
    with ExitStack() as stack:
        if run.devices.is_chief:
            stack.enter_context(storage.locked(run.folders.root))
        stack.enter_context(run.devices.naming_failures())
        loop = _Loop(task, run, task_settings)
        if loop.saver:
            stack.callback(loop.saver.close)
        loop.train()
        loop.finish()
    return loop.progress.scores
