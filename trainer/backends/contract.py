"""What training needs from a backend. All else is written once, in `keras.ops`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, Protocol

import keras
import numpy as np

from maskmill.base.errors import RunError
from trainer.backends.options import HardwareOptions
from trainer.models.config import EncoderConfig
from trainer.models.encoder import Execution
from trainer.models.weights import Weights
from trainer.types import Batch, Sums, Tensor

Batches = Callable[[int, int], Any]
"""Given `first` and `count`, a `tf.data.Dataset` of those rows of each global batch."""

ModelFunction = Callable[[dict[str, Tensor], Tensor], Tensor]
"""Takes named int32 inputs (B, L), "input_ids" among them, and flat token positions (N,). Returns (N, K)."""

InferenceFunction = Callable[[Mapping[str, np.ndarray], np.ndarray], np.ndarray]
"""A `ModelFunction` on NumPy arrays of any size."""

RowModel = Callable[[Mapping[str, Tensor]], Tensor]
"""Takes named inputs (N, ...), and returns (N, K)."""

# Dense 16-bit operations a second, by a part of the device's name. The first match counts.
_PEAK_FLOPS = {
    "H100 PCIe": 756e12,
    "H100 NVL": 835e12,
    "H100": 989e12,
    "H200": 989e12,
    "A100": 312e12,
    "L40S": 362e12,
    "V100": 125e12,
    "T4": 65e12,
    "TPU v4": 275e12,
    "TPU v5 lite": 197e12,
    "TPU v5": 459e12,
    "TPU v6 lite": 918e12,
}


def best_precision(on_tpu: bool, gpu_capabilities: list[tuple[int, int]]) -> str:
    oldest = min(gpu_capabilities, default=(0, 0))
    return "bfloat16" if on_tpu or oldest >= (8, 0) else "float16" if oldest >= (7, 0) else "float32"


def out_of_memory() -> RunError:
    return RunError(
        "The device is out of memory. Run the same command with a larger --accumulate, or with --recompute: "
        "neither changes what is learned."
    )


def lost_worker(detail: str) -> RunError:
    return RunError(f"Lost touch with a worker. Start them all again to resume. ({detail})")


class Program(Protocol):
    """A function that every replica runs on its share of a batch."""

    def __call__(self, batches: Iterator[Batch], *numbers: int) -> Sums:
        """Start on the next batch. Nothing waits for the device until a result is read."""

    def settle(self) -> None:
        """Bring the variables up to date, before anything else reads or changes them."""


class Devices(ABC):
    counter_dtype: str
    steps_ahead = 2  # A step's results are read this much later, when the device has long been busy again.
    attention = "plain"  # The kernel's name, once `execution` has chosen it.

    def __init__(
        self, options: HardwareOptions, kind: str, precision: str, replicas: int, hosts: int, is_chief: bool
    ) -> None:
        self.options = options
        self.kind = kind
        self.replicas = replicas
        self.hosts = hosts
        self.is_chief = is_chief
        self.precision = precision if options.precision == "auto" else options.precision

    def describe(self) -> str:
        return f"{self.replicas} x {self.kind} with {keras.backend.backend()}, {self.precision}"

    @property
    def peak_flops(self) -> float | None:
        peak = next((flops for name, flops in _PEAK_FLOPS.items() if name in self.kind), None)
        return peak * self.replicas if peak and self.precision != "float32" else None

    def scope(self) -> AbstractContextManager[Any]:
        """Variables are made inside this."""
        return nullcontext()

    @abstractmethod
    def execution(self, config: EncoderConfig) -> Execution:
        """How to compute this encoder here. Sets `attention`."""

    @abstractmethod
    def distribute(self, batches: Batches, batch_size: int) -> Iterator[Batch]:
        """The global batches are the same however many hosts and devices share them."""

    @abstractmethod
    def program(self, function: Callable[..., Sums], variables: Weights, updates: bool) -> Program:
        """`function(batch, *numbers)` reads `variables`, and assigns to them if it `updates`. It has to end
        with the same sums on every replica."""

    @abstractmethod
    def agree_on(self, number: int) -> bool:
        """Whether every host holds the same number."""

    @abstractmethod
    def explain_failures(self) -> AbstractContextManager[None]:
        """Turns lack of memory and lost workers into `RunError`."""

    # The rest is for use inside a program.

    @abstractmethod
    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """For a stretch in which the replicas don't talk to each other."""

    @abstractmethod
    def gradients(
        self, loss: Callable[[], tuple[Tensor, Sums]], weights: Weights, rows: Mapping[str, np.ndarray]
    ) -> tuple[list[Tensor], Sums]:
        """A dense gradient for each weight, or for only its sorted `rows`, and the loss's sums."""

    @abstractmethod
    def add_up(self, sums: Sums, tensors: Sequence[Tensor] = ()) -> tuple[Sums, Sequence[Tensor]]:
        """The totals over all replicas."""

    @abstractmethod
    def replica(self) -> Tensor:
        """This one's number."""
