"""`model.fit` is not used, because it fails with several workers and with accumulation on several devices."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
import tensorflow as tf

from maskmill.base.terminal import log
from trainer.backends.contract import Batches, Devices, Program, best_precision, lost_worker, out_of_memory
from trainer.backends.hosts import find_hosts
from trainer.backends.options import HardwareOptions
from trainer.models.config import EncoderConfig
from trainer.models.encoder import Execution
from trainer.models.weights import Weights
from trainer.types import Batch, Sums, Tensor


class _Program:
    def __init__(self, strategy: tf.distribute.Strategy, function: Callable[..., Sums]) -> None:
        @tf.function(autograph=False)
        def on_all(batches: Any, numbers: Tensor) -> Sums:
            return strategy.experimental_local_results(
                strategy.run(function, (next(batches), *tf.unstack(numbers)))
            )[0]

        self._on_all = on_all

    def __call__(self, batches: Iterator[Batch], *numbers: int) -> Sums:
        return self._on_all(batches, tf.constant(numbers, tf.int32))

    def settle(self) -> None:
        """The variables are changed in place."""


class TensorFlowDevices(Devices):
    # TensorFlow keeps int32 variables on the host, where XLA on a GPU can't reach them.
    counter_dtype = "int64"

    def __init__(self, options: HardwareOptions, strategy: Any, hosts: int, is_chief: bool) -> None:
        gpus = [
            tf.config.experimental.get_device_details(gpu) for gpu in tf.config.get_visible_devices("GPU")
        ]
        kind = gpus[0].get("device_name", "GPU") if gpus else "CPU"
        precision = best_precision(False, [gpu.get("compute_capability", (0, 0)) for gpu in gpus])
        super().__init__(options, kind, precision, strategy.num_replicas_in_sync, hosts, is_chief)
        self._strategy = strategy
        if not gpus:
            self.steps_ahead = 0  # On a CPU, a call returns when it is done.

    def scope(self) -> AbstractContextManager[Any]:
        return self._strategy.scope()

    def execution(self, config: EncoderConfig) -> Execution:
        why = "a CPU has no fused kernel" if self.kind == "CPU" else "only --backend jax has a fused kernel"
        self.attention = f"plain, as {why}"
        return Execution(self.precision, recompute=tf.recompute_grad if self.options.recompute else None)

    def distribute(self, batches: Batches, batch_size: int) -> Iterator[Batch]:
        def of_this_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
            count = batch_size // context.num_input_pipelines
            dataset = batches(context.input_pipeline_id * count, count)
            if (devices := self.replicas // context.num_input_pipelines) > 1:
                dataset = dataset.rebatch(count // devices, drop_remainder=True)
            # The callers count their steps. Unless a dataset is known to be endless, workers ask each
            # other at every step whether it has ended, and its shapes are no longer static.
            return dataset.repeat().prefetch(2 * devices)

        return iter(self._strategy.distribute_datasets_from_function(of_this_worker))

    def program(self, function: Callable[..., Sums], variables: Weights, updates: bool) -> Program:
        return _Program(self._strategy, function)

    def agree_on(self, number: int) -> bool:
        values = self._strategy.run(tf.function(lambda: tf.constant([number], tf.int64), autograph=False))
        return bool(tf.reduce_all(self._strategy.gather(values, axis=0) == number))

    @contextmanager
    def explain_failures(self) -> Iterator[None]:
        try:
            yield
        except (tf.errors.UnavailableError, tf.errors.AbortedError) as error:
            raise lost_worker(error.message) from None
        except (tf.errors.ResourceExhaustedError, MemoryError):
            raise out_of_memory() from None

    def compiled(self, function: Callable[..., Any]) -> Callable[..., Any]:
        return tf.function(function, jit_compile=True, autograph=False)

    def gradients(
        self, loss: Callable[[], tuple[Tensor, Sums]], weights: Weights, rows: Mapping[str, np.ndarray]
    ) -> tuple[list[Tensor], Sums]:
        with tf.GradientTape() as tape:
            total, sums = loss()

        def dense(name: str, gradient: Any) -> Tensor:
            shape = weights[name].shape
            if name in rows and isinstance(gradient, tf.IndexedSlices):  # The whole table is never made.
                place_of = np.full(shape[0], -1)  # The sum drops the gradients of the other rows.
                place_of[rows[name]] = np.arange(len(rows[name]))
                places = tf.gather(place_of, gradient.indices)
                return tf.math.unsorted_segment_sum(gradient.values, places, len(rows[name]))
            gradient = tf.zeros(shape) if gradient is None else tf.convert_to_tensor(gradient)
            return tf.gather(gradient, rows[name]) if name in rows else gradient

        return list(map(dense, weights, tape.gradient(total, [w.value for w in weights.values()]))), sums

    def add_up(self, sums: Sums, tensors: Sequence[Tensor] = ()) -> tuple[Sums, Sequence[Tensor]]:
        if self.replicas == 1:
            return sums, tensors
        parts = [tf.stack([*sums.values()]), *map(tf.identity, tensors)]  # The scalars travel as one tensor.
        stacked, *totals = tf.distribute.get_replica_context().all_reduce("sum", parts)
        return dict(zip(sums, tf.unstack(stacked), strict=True)), totals

    def replica(self) -> Tensor:
        return tf.convert_to_tensor(tf.distribute.get_replica_context().replica_id_in_sync_group, tf.int32)


def _warn_of_idle_gpu() -> None:
    is_hidden = "CUDA_VISIBLE_DEVICES" in os.environ
    if os.path.exists("/dev/nvidiactl") and not is_hidden and not tf.config.list_physical_devices("GPU"):
        log.warning(
            "TensorFlow can't use this machine's NVIDIA GPU. Add --backend jax if you installed "
            "maskmill[jax-cuda], or run: pip install 'maskmill[cuda]'"
        )


def prepare_for_inference() -> None:
    _warn_of_idle_gpu()


def find(options: HardwareOptions) -> Devices:
    hosts = find_hosts(options.strategy)
    if len(hosts.addresses) > 1:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    else:
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        is_mirrored = options.strategy == "mirrored" or (options.strategy == "auto" and len(devices) > 1)
        strategy = tf.distribute.MirroredStrategy(devices) if is_mirrored else tf.distribute.get_strategy()
    _warn_of_idle_gpu()
    return TensorFlowDevices(options, strategy, max(1, len(hosts.addresses)), hosts.number == 0)
