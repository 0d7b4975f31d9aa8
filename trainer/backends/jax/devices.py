"""Data parallelism: every device holds the whole model, and a share of each batch."""

import importlib.util
import os
import sys
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import jax
import keras
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from maskmill.base.errors import InputError
from maskmill.base.imports import require
from maskmill.base.terminal import log
from trainer.backends.contract import Batches, Devices, best_precision, lost_worker, out_of_memory
from trainer.backends.hosts import find_hosts
from trainer.backends.jax.kernels import choose_kernel
from trainer.backends.jax.program import AXIS, JaxProgram
from trainer.backends.options import HardwareOptions
from trainer.models.config import EncoderConfig
from trainer.models.encoder import Execution
from trainer.models.weights import Weights
from trainer.types import Batch, Sums, Tensor

_BATCHES_AHEAD = 2


class JaxDevices(Devices):
    counter_dtype = "int32"

    def __init__(self, options: HardwareOptions, devices: Sequence[Any]) -> None:
        self._platform = devices[0].platform
        self._mesh = Mesh(np.array(devices), (AXIS,))
        versions = (str(getattr(device, "compute_capability", "0.0")).partition(".") for device in devices)
        capabilities = [(int(major), int(minor)) for major, _, minor in versions if major.isdecimal()]
        kind = "CPU" if self._platform == "cpu" else devices[0].device_kind
        precision = best_precision(self._platform == "tpu", capabilities)
        super().__init__(
            options, kind, precision, len(devices), jax.process_count(), jax.process_index() == 0
        )

    def execution(self, config: EncoderConfig) -> Execution:
        kernel, self.attention = choose_kernel(self._platform, self.precision, config)
        if config.attention_probs_dropout_prob and not self.attention.startswith("plain"):
            self.attention += ", which runs without attention dropout"
        return Execution(self.precision, kernel, jax.checkpoint if self.options.recompute else None)

    def distribute(self, batches: Batches, batch_size: int) -> Iterator[Batch]:
        count = batch_size // self.hosts
        return self.on_devices(batches(jax.process_index() * count, count).prefetch(2).as_numpy_iterator())

    def on_devices(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """This host's rows of each batch, sent ahead of the step that needs them."""
        sharding = NamedSharding(self._mesh, PartitionSpec(AXIS))
        sent = deque[Batch]()
        for batch in batches:
            sent.append(jax.make_array_from_process_local_data(sharding, batch))
            if len(sent) > _BATCHES_AHEAD:
                yield sent.popleft()
        yield from sent

    def program(self, function: Callable[..., Sums], variables: Weights, updates: bool) -> JaxProgram:
        return JaxProgram(self._mesh, function, variables, updates)

    def agree_on(self, number: int) -> bool:
        return bool((multihost_utils.process_allgather(np.int32(number)) == number).all())

    @contextmanager
    def explain_failures(self) -> Iterator[None]:
        try:
            yield
        except (jax.errors.JaxRuntimeError, ValueError, MemoryError) as error:
            message = str(error)
            if (
                isinstance(error, MemoryError)
                or "RESOURCE_EXHAUSTED" in message
                or "Out of memory" in message
            ):
                raise out_of_memory() from None
            if self.hosts > 1 and any(word in message for word in ("Gloo", "NCCL", "UNAVAILABLE")):
                raise lost_worker(message.splitlines()[0]) from None
            raise

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return function  # The whole program is.

    def gradients(
        self, loss: Callable[[], tuple[Tensor, Sums]], weights: Weights, rows: Mapping[str, np.ndarray]
    ) -> tuple[list[Tensor], Sums]:
        def of_values(values: list[Tensor]) -> tuple[Tensor, Sums]:
            with keras.StatelessScope(list(zip(weights.values(), values, strict=True))):
                return loss()

        found, sums = jax.grad(of_values, has_aux=True)([weight.value for weight in weights.values()])
        return [g[rows[name]] if name in rows else g for name, g in zip(weights, found, strict=True)], sums

    def add_up(self, sums: Sums, tensors: Sequence[Tensor] = ()) -> tuple[Sums, Sequence[Tensor]]:
        return jax.lax.psum((sums, tensors), AXIS) if self.replicas > 1 else (sums, tensors)

    def replica(self) -> Tensor:
        return jax.lax.axis_index(AXIS)


def _keep_compiled_steps() -> None:
    if not jax.config.jax_compilation_cache_dir:
        home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
        jax.config.update("jax_compilation_cache_dir", os.path.join(home, "maskmill", "jax"))
        jax.config.update("jax_compilation_cache_max_size", 4 << 30)


def keep_tensorflow_on_the_host() -> None:
    """It only reads the input, but would take a GPU's memory at its first operation."""
    if "tensorflow" in sys.modules or importlib.util.find_spec("tensorflow"):
        with suppress(RuntimeError):  # The caller has used it already.
            require("tensorflow").config.set_visible_devices([], "GPU")


def _join_hosts(address: str | None = None, hosts: int | None = None, index: int | None = None) -> None:
    if not jax.distributed.is_initialized():
        jax.config.update("jax_enable_preemption_service", False)  # The training loop takes SIGTERM itself.
        on_loopback = address if address and address.startswith(("127.", "localhost:")) else None
        # If JAX detected Slurm or MPI, it would take only one of each host's GPUs.
        detection = "deactivate" if address else None
        jax.distributed.initialize(
            address, hosts, index, cluster_detection_method=detection, coordinator_bind_address=on_loopback
        )


def _tpu_devices(options: HardwareOptions) -> Sequence[Any]:
    if options.tpu != "local":
        raise InputError(
            f"--tpu {options.tpu} can't be reached from afar. Run the command on the TPU VM itself."
        )
    require("libtpu")
    try:
        _join_hosts()  # The hosts of a slice find each other through the cloud's metadata.
        return jax.devices("tpu")
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"Found no TPU ({error}). Run this on a TPU VM, or use another --strategy."
        ) from None


def _leave_libtpu_unloaded() -> None:
    """Loading libtpu asks a metadata server, so that waits until the user asks for a TPU."""
    if importlib.util.find_spec("libtpu") and not jax.config.jax_platforms:
        jax.config.update("jax_platforms", "cpu")


def _usable_devices() -> Sequence[Any]:
    devices = jax.devices()
    if os.path.exists("/dev/nvidiactl") and devices[0].platform == "cpu" and not jax.config.jax_platforms:
        log.warning("JAX can't use this machine's NVIDIA GPU. Run: pip install 'maskmill[jax-cuda]'")
    return devices


def prepare_for_inference() -> None:
    keep_tensorflow_on_the_host()
    _keep_compiled_steps()
    if not jax.distributed.is_initialized():  # A process that has trained has chosen its devices.
        _leave_libtpu_unloaded()
    _usable_devices()


def find(options: HardwareOptions) -> JaxDevices:
    keep_tensorflow_on_the_host()
    _keep_compiled_steps()
    if options.strategy == "tpu":
        return JaxDevices(options, _tpu_devices(options))
    _leave_libtpu_unloaded()
    hosts = find_hosts(options.strategy)
    if len(hosts.addresses) > 1:
        _join_hosts(hosts.addresses[0], len(hosts.addresses), hosts.number)
    devices = _usable_devices()
    return JaxDevices(options, devices[:1] if options.strategy == "single" else devices)
