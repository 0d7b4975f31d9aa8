"""The training loop: resuming, stepping, validating, saving and stopping."""

import math
import zlib
from collections import deque
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, field
from typing import Any

from maskmill.base.errors import InputError, RunError
from maskmill.base.terminal import capture_signals, log
from maskmill.outputs.lock import locked
from trainer.models.weights import snapshot
from trainer.training.checkpoints import Checkpoints
from trainer.training.feeding import feeding
from trainer.training.finishing import write_last_files
from trainer.training.optimizer import Optimizer
from trainer.training.reporting import StepReporter, report_validation
from trainer.training.run import Run
from trainer.training.run_folders import RunRecord
from trainer.training.saver import Saver
from trainer.training.step import training_step
from trainer.training.trainable import Task
from trainer.types import Scores, Sums


def train(task: Task, run: Run, task_settings: dict[str, Any]) -> Scores:
    """Train to the last step, resuming from a checkpoint if there is one. Returns the kept model's scores.

    `task_settings` are the task's own flags, with the data and the model as checksums. A run that was begun
    with other settings is refused.
    """
    with ExitStack() as stack:
        if run.devices.is_chief:
            stack.enter_context(locked(run.folders.root))
        stack.enter_context(run.devices.explain_failures())
        loop = _Loop(task, run, task_settings)
        if loop.saver:
            stack.callback(loop.saver.close)
        loop.train()
        return loop.finish()


@dataclass
class _Progress:
    """What a checkpoint stores besides the variables."""

    step: int = 0  # The last step whose results have been read.
    scores: Scores = field(default_factory=dict)  # The validation scores of the model that is kept.

    @property
    def history(self) -> list[Scores]:
        """The scores of every validation, which a task with no `best_by` has among its own."""
        return self.scores.get("history", [])


class _Loop:
    """One process's share of a run. Every host trains and validates, but only the chief writes files."""

    def __init__(self, task: Task, run: Run, task_settings: dict[str, Any]) -> None:
        self.task = task
        self.run = run
        self.devices = run.devices
        settings = task_settings | asdict(run.options)
        self.record = run.folders.record_for(RunRecord(settings, run.sources, windows=run.windows))

        with self.devices.scope():
            scales_loss = self.devices.precision == "float16"
            self.optimizer = Optimizer(task, run.options, scales_loss, self.devices.counter_dtype)
        checkpoints = Checkpoints(
            run.folders.checkpoints, self.devices.options.keep_checkpoints, self.record.id
        )
        restored = checkpoints.restore(self.optimizer.state())
        self.progress = _Progress(**restored) if restored else _Progress()
        self.start = self.progress.step
        if self.devices.hosts > 1:
            self._check_that_hosts_agree()

        self.saver: Saver | None = None
        if self.devices.is_chief:
            run.folders.write_record(self.record)
            self.saver = Saver(task, run.folders, checkpoints, self.start)

    def train(self) -> None:
        """Run the steps that remain. Raises `RunError`, after saving, if a signal stops the run."""
        task = self.task
        if self.start:
            log.info(f"Resuming {self.run.folders.root} after step {self.start:,} of {task.steps:,}.")
        if self.start == task.steps:
            return
        log.info(f"Training on {self.devices.describe()}. Attention: {self.devices.attention}.")
        if task.scores_at_start and not self.start:
            self._validate()

        train_step = training_step(task, self.optimizer, self.devices, self.run.options)
        # Reading a step's results waits for the device, so it is put off while the next steps are started.
        in_flight = deque[Sums]()
        with (
            capture_signals(at_once=False) as signals,
            closing(StepReporter(task, self.devices, self.saver, self.start)) as reporter,
            feeding(task, self.start, self.devices, self.run.options.batch_size) as batches,
        ):
            for step in range(self.start + 1, task.steps + 1):
                in_flight.append(train_step(batches, step - 1, len(signals)))
                stops = self._read_results(in_flight, self.devices.steps_ahead, reporter)
                # Several hosts must stop at the same step, so they act only on the results that all read.
                if signals and self.devices.hosts == 1:
                    stops = True

                is_last = step == task.steps
                validates = is_last or step % task.validate_every == 0
                saves = is_last or step % self.devices.options.checkpoint_every == 0
                if validates or saves or stops:
                    # Nothing may be scored or saved before every step is known to have been finite.
                    stops |= self._read_results(in_flight, 0, reporter)
                    train_step.settle()
                    with reporter.paused(validates):
                        self._validate_and_save(validates, saves or stops)
                if stops and not is_last:
                    if self.saver:
                        self.saver.wait()
                    raise RunError(f"Stopped and saved after step {step:,}. The same command resumes.")

    def finish(self) -> Scores:
        """Conclude the run, and write its last files. Returns the kept model's scores, and any findings."""
        losses = self.saver.metrics.curve("train", "loss") if self.saver else []
        conclusion = self.task.conclude(self.progress.history, losses)
        scores = {name: value for name, value in self.progress.scores.items() if name != "history"}
        if conclusion.better and conclusion.restores_better:
            scores |= conclusion.better
        if self.saver:
            write_last_files(
                self.task, self.run, self.saver, scores, conclusion, self.start < self.task.steps
            )
        if conclusion.findings:
            scores["findings"] = [finding.sentence for finding in conclusion.findings]
        return scores

    def _check_that_hosts_agree(self) -> None:
        if not self.devices.agree_on(self.start):
            raise InputError("The workers found different checkpoints. Give all of them one shared --output.")
        windows_checksum = zlib.crc32(ascii(self.run.windows).encode()) >> 1  # It must fit in an int32.
        if not self.devices.agree_on(windows_checksum):
            raise RunError("A window of --data was finished while the workers started. Start them all again.")

    def _read_results(self, in_flight: deque[Sums], leave: int, reporter: StepReporter) -> bool:
        """Check and report all but the newest `leave` steps. Returns whether any host asked to stop."""
        stops = False
        while len(in_flight) > leave:
            sums = {name: float(value) for name, value in in_flight.popleft().items()}
            self._check_finite(sums)
            self.progress.step += 1
            reporter.add_step(self.progress.step, sums)
            stops |= bool(sums["stop"])
        return stops

    def _check_finite(self, sums: dict[str, float]) -> None:
        # In float16 an overflowing gradient is routine: the step is skipped and the loss scale is halved.
        gradient_is_usable = math.isfinite(sums["norm"]) or self.optimizer.scales_loss
        if not (math.isfinite(sums["loss"]) and gradient_is_usable):
            raise RunError(
                f"The loss or its gradient is not finite at step {self.progress.step + 1:,}. The checkpoints "
                "are intact. Try --precision float32, or start a run with a lower --learning-rate in a new "
                f"--output, from {self.run.folders.model} if that has been saved."
            )

    def _validate_and_save(self, validates: bool, saves: bool) -> None:
        is_best = validates and self._validate()
        # The best model is saved with a checkpoint, or a resumed run could take a worse one for the best.
        if self.saver and (saves or is_best):
            keeps_model = is_best or not self.task.best_by
            self.saver.save(snapshot(self.optimizer.state()), asdict(self.progress), keeps_model)

    def _validate(self) -> bool:
        """Score the model and report the scores. Returns whether it is the best so far by `best_by`."""
        task = self.task
        progress = self.progress
        scores = task.validate(progress.step == task.steps)
        if not scores:
            return False
        if self.saver:
            report_validation(task, self.saver, progress.step, scores)

        scores = scores | {"step": progress.step}
        if task.best_by:
            is_best = scores[task.best_by] > progress.scores.get(task.best_by, -math.inf)
            if is_best:
                self._keep_scores(scores)
            return is_best

        history = [*progress.history, scores]
        self._keep_scores(scores | {"history": history})
        if self.saver and progress.step < task.steps and task.sets_aside(history):
            self.saver.set_aside(snapshot(task.weights), scores)
        return False

    def _keep_scores(self, scores: Scores) -> None:
        """Make these the scores of the model that is kept, with those from before the first step."""
        start = self.progress.scores.get("start")
        if self.progress.step == 0:
            start = {name: value for name, value in scores.items() if name not in ("step", "history")}
        self.progress.scores = scores | ({"start": start} if start else {})
