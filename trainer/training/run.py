"""The folders, devices and options of a training run, which are known before its task is."""

from dataclasses import dataclass, field
from typing import Any

from maskmill.base.errors import InputError
from trainer.backends.contract import Devices
from trainer.training.options import TrainingOptions
from trainer.training.run_folders import RunFolders


def count_micro_batches(batch_size: int, devices: Devices) -> int:
    """Return how many micro-batches make a global batch: one for each device and accumulation step."""
    count = devices.replicas * devices.options.accumulate
    if batch_size % count:
        raise InputError(
            f"--batch-size {batch_size} can't be shared among {devices.replicas} devices and "
            f"--accumulate {devices.options.accumulate}. Use a multiple of {count}."
        )
    return count


@dataclass(frozen=True)
class Run:
    """Where and how a task is trained."""

    folders: RunFolders
    devices: Devices
    options: TrainingOptions
    sources: dict[str, Any]  # The data and the model as the user named them. They may move before a resume.
    windows: list[list[str]] = field(default_factory=list)  # As in `RunRecord`.

    def __post_init__(self) -> None:
        count_micro_batches(self.options.batch_size, self.devices)  # Refuses a batch size that can't split.

    @property
    def micro_batches(self) -> int:
        """The number of micro-batches in a global batch."""
        return count_micro_batches(self.options.batch_size, self.devices)
