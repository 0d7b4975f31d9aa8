"""What a training job has settled before it knows its task."""

from dataclasses import dataclass, field
from typing import Any

from maskmill.base.errors import InputError
from trainer.backends.contract import Devices
from trainer.training.options import TrainingOptions
from trainer.training.run_folders import RunFolders


def parts_of_batch(batch_size: int, devices: Devices) -> int:
    """How many pieces a batch is worked through in."""
    parts = devices.replicas * devices.options.accumulate
    if batch_size % parts:
        raise InputError(
            f"--batch-size {batch_size} can't be shared among {devices.replicas} devices and "
            f"--accumulate {devices.options.accumulate}. Use a multiple of {parts}."
        )
    return parts


@dataclass(frozen=True)
class Run:
    folders: RunFolders
    devices: Devices
    options: TrainingOptions
    sources: dict[str, Any]  # Data and model as the user named them. They may move between two starts.
    windows: list[list[str]] = field(default_factory=list)  # As in `RunRecord`.

    @property
    def parts(self) -> int:
        return parts_of_batch(self.options.batch_size, self.devices)

    def __post_init__(self) -> None:
        parts_of_batch(self.options.batch_size, self.devices)
