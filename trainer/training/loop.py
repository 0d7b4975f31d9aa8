"""The training loop: resuming, stepping, validating, saving and stopping."""

import math
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import tensorflow as tf

from pipeline.base import storage
from pipeline.base.errors import InputError, RunError
from pipeline.base.terminal import log, noting_stops, progress_bar
from trainer.training.checkpoints import Checkpoints
from trainer.training.folders import RunFolders
from trainer.training.hardware import Hardware
from trainer.training.journal import Journal, as_text
from trainer.training.optimizer import AdamW
from trainer.training.options import HardwareOptions, TrainingOptions
from trainer.training.step import make_step
from trainer.training.task import Scores, Task


@dataclass(frozen=True)
class Run:
    folders: RunFolders
    hardware: Hardware
    hardware_options: HardwareOptions
    options: TrainingOptions
    sources: dict[str, str]  # Data and model as the user named them. They may move between two starts.

    @property
    def parts(self) -> int:
        """How many pieces a batch is worked through in."""
        return self.hardware.replicas * self.hardware_options.accumulate

    def __post_init__(self) -> None:
        if self.options.batch_size % self.parts:
            raise InputError(
                f"--batch-size {self.options.batch_size} can't be shared among {self.hardware.replicas} "
                f"devices and --accumulate {self.hardware_options.accumulate}. "
                f"Use a multiple of {self.parts}."
            )


@dataclass
class _Progress:
    step: int = 0
    scores: Scores = field(default_factory=dict)  # Of the model that is kept.


class _Loop:
    def __init__(self, task: Task, run: Run, task_settings: dict[str, Any]) -> None:
        self.settings = task_settings | asdict(run.options)
        self.task, self.run, self.is_chief = task, run, run.hardware.is_chief
        self.checkpoints = Checkpoints(run.folders.checkpoints, run.hardware_options.keep_checkpoints)
        run.folders.check_settings(self.settings, bool(self.checkpoints.names()))
        with run.hardware.strategy.scope():
            self.optimizer = AdamW(task, run.options, scales_loss=run.hardware.precision == "float16")
        self.progress = _Progress(**self.checkpoints.restore(self.optimizer.state()) or {})
        if run.hardware.replicas > 1 and not run.hardware.agree_on(self.progress.step):
            raise InputError("The workers found different checkpoints. Give all of them one shared --output.")
        self.journal = Journal(run.folders, self.progress.step) if self.is_chief else None
        if self.is_chief:
            run.folders.record(self.settings, run.sources)

    def train(self) -> None:
        task, run, progress = self.task, self.run, self.progress
        if progress.step:
            log.info(f"Resuming {run.folders.root} after step {progress.step:,} of {task.steps:,}.")
        if progress.step == task.steps:
            return
        log.info(f"Training on {run.hardware.describe()}. The first step compiles, and takes longer.")
        batches = iter(run.hardware.distribute(partial(task.batches, progress.step), run.options.batch_size))
        accumulate = run.hardware_options.accumulate
        step = make_step(task, self.optimizer, run.hardware, run.options, accumulate, batches)
        log_every, totals, since = min(max(task.steps // 100, 1), 100), Counter[str](), time.perf_counter()
        bar = progress_bar(total=task.steps, initial=progress.step, unit="step", disable=not self.is_chief)
        with noting_stops(at_once=False) as signals, bar:
            while progress.step < task.steps:
                sums = step(progress.step, bool(signals))
                self._check_finite(sums)
                progress.step += 1
                totals.update(sums)
                is_last, validates = progress.step == task.steps, progress.step % task.validate_every == 0
                if is_last or progress.step % log_every == 0:
                    self._log(totals, sums, time.perf_counter() - since, bar)
                    totals, since = Counter[str](), time.perf_counter()
                bar.update()
                paused = time.perf_counter()
                if is_last or validates:
                    self._validate(is_last, bar)
                if is_last or sums["stop"] or progress.step % run.hardware_options.checkpoint_every == 0:
                    self._save()
                since += time.perf_counter() - paused
                if sums["stop"] and not is_last:
                    raise RunError(
                        f"Stopped and saved after step {progress.step:,}. The same command resumes."
                    )

    def _check_finite(self, sums: dict[str, float]) -> None:
        # In float16 an overflowing gradient is routine: the step is skipped and the loss scale halved.
        if not math.isfinite(sums["loss"] + (0 if self.optimizer.scales_loss else sums["norm"])):
            raise RunError(
                f"The loss or its gradient is not finite at step {self.progress.step + 1:,}. The checkpoints "
                "are intact. Try --precision float32, or start a run with a lower --learning-rate in a new "
                f"--output, from {self.run.folders.model} if that has been saved."
            )

    def _log(self, totals: Counter[str], last: dict[str, float], seconds: float, bar: Any) -> None:
        loss, speed = totals["loss"] / totals["rows"], totals["units"] / seconds
        bar.set_postfix_str(f"loss {loss:.3f}, {speed:,.0f} {self.task.unit}/s", refresh=False)
        if self.journal:
            values = {"loss": loss, "learning_rate": last["rate"], f"{self.task.unit}_per_second": speed}
            norm = {"gradient_norm": last["norm"]} if math.isfinite(last["norm"]) else {}
            self.journal.add(self.progress.step, "train", values | norm)

    def _validate(self, is_last: bool, bar: Any) -> None:
        task, progress = self.task, self.progress
        scores = task.validate(is_last)
        is_best = bool(task.best_by and scores[task.best_by] > progress.scores.get(task.best_by, -math.inf))
        if is_best or not task.best_by:
            progress.scores = scores and scores | {"step": progress.step}
        if self.journal and scores:
            self.journal.add(progress.step, "validation", scores)
            shown = ", ".join(
                f"{name} {as_text(scores[name])}" for name in task.curves if scores[name] is not None
            )
            bar.write(f"step {progress.step:,}: {shown}", bar.fp)
        if self.journal and is_best:
            task.export(self.run.folders.model)
            self._save()  # Or a resumed run could take a worse model for the best so far.

    def _save(self) -> None:
        if self.journal:
            if not self.task.best_by:
                self.task.export(self.run.folders.model)
            self.checkpoints.save(self.progress.step, self.optimizer.state(), asdict(self.progress))
            self.journal.draw_curves(self.task.curves)

    def finish(self) -> None:
        if self.journal:
            self.journal.write_card(self.task.title, self.settings | self.run.sources, self.progress.scores)


def train(task: Task, run: Run, task_settings: dict[str, Any]) -> Scores:
    """Train to the end, from the last checkpoint if there is one. Gives the kept model's scores.

    `task_settings` are the task's own flags, with data and model as fingerprints.
    """
    with ExitStack() as stack:
        if run.hardware.is_chief:
            stack.enter_context(storage.locked(run.folders.root))
        loop = _Loop(task, run, task_settings)
        try:
            loop.train()
        except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
            raise RunError(
                f"Lost touch with a worker. Start them all again to resume. ({error.message})"
            ) from None
        except tf.errors.ResourceExhaustedError:
            raise RunError("The device is out of memory. Run again with a larger --accumulate.") from None
        loop.finish()
    return loop.progress.scores
