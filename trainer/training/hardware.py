"""The devices that a run trains on, and how each gets its share of a batch."""

import json
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import tensorflow as tf

from pipeline.base.errors import InputError
from pipeline.base.terminal import log
from trainer.training.options import HardwareOptions
from trainer.training.task import Sums
from trainer.types import Tensor

Batches = Callable[[int, int], tf.data.Dataset]
"""Given `first` and `count`, a dataset of those rows of each global batch."""


@dataclass(frozen=True)
class Hardware:
    strategy: tf.distribute.Strategy
    precision: str = "float32"
    is_chief: bool = True

    @property
    def replicas(self) -> int:
        return self.strategy.num_replicas_in_sync

    def describe(self) -> str:
        kind = next((kind for kind in ("TPU", "GPU") if tf.config.list_logical_devices(kind)), "CPU")
        return f"{self.replicas} x {kind}, {self.precision}"

    def distribute(self, batches: Batches, batch_size: int) -> Any:
        """The global batches are the same however many workers and devices share them."""

        def of_this_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
            count = batch_size // context.num_input_pipelines
            dataset = batches(context.input_pipeline_id * count, count)
            if (devices := self.replicas // context.num_input_pipelines) > 1:
                dataset = dataset.rebatch(count // devices, drop_remainder=True)
            # The callers count their steps. Unless a dataset is known to be endless, workers ask each
            # other at every step whether it has ended, and its shapes are no longer static.
            return dataset.repeat().prefetch(2 * devices)

        return self.strategy.distribute_datasets_from_function(of_this_worker)

    def run(self, on_replica: Callable[..., Sums], *args: Any) -> Sums:
        """For a function that ends with the same result on every replica."""
        return self.strategy.experimental_local_results(self.strategy.run(on_replica, args))[0]

    def add_up(self, sums: Sums, tensors: Sequence[Tensor] = ()) -> tuple[Sums, Sequence[Tensor]]:
        """Inside `run`: the totals over all replicas. The scalars travel as one tensor."""
        if self.replicas == 1:
            return sums, tensors
        parts = [tf.stack([*sums.values()]), *map(tf.identity, tensors)]
        stacked, *totals = tf.distribute.get_replica_context().all_reduce("sum", parts)
        return dict(zip(sums, tf.unstack(stacked), strict=True)), totals

    def agree_on(self, number: int) -> bool:
        """Whether every worker holds the same number."""
        values = self.strategy.run(tf.function(lambda: tf.constant([number], tf.int64)))
        return bool(tf.reduce_all(self.strategy.gather(values, axis=0) == number))


def _cluster_role() -> tuple[int, bool]:
    """The number of workers in TF_CONFIG, and whether this one is the chief."""
    try:
        config = json.loads(os.environ.get("TF_CONFIG") or "{}")
        cluster = {role: hosts for role, hosts in config.get("cluster", {}).items() if hosts}
        workers = sum(map(len, cluster.values()))
        if workers < 2:
            return workers, True
        role, index = config["task"]["type"], int(config["task"]["index"])
        cluster[role][index]
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"TF_CONFIG is malformed ({error!r}). It needs a cluster and a task in it."
        ) from None
    if others := sorted(set(cluster) - {"chief", "worker"}):
        raise InputError(f"TF_CONFIG has the role {others[0]!r}. Use only chief and worker.")
    return workers, role == "chief" or ("chief" not in cluster and index == 0)


def _tpu_strategy(name: str) -> tf.distribute.Strategy:
    # The resolver may ask a cloud metadata server, so it is made only when a TPU is asked for.
    try:
        resolver = tf.distribute.cluster_resolver.TPUClusterResolver(name)
        tf.config.experimental_connect_to_cluster(resolver)
        tf.tpu.experimental.initialize_tpu_system(resolver)
    except (ValueError, RuntimeError, ImportError, tf.errors.OpError) as error:
        raise InputError(
            f"Found no TPU {name!r} ({error}). Check --tpu, or use another --strategy."
        ) from None
    return tf.distribute.TPUStrategy(resolver)


def best_precision(on_tpu: bool, gpu_capabilities: list[tuple[int, int]]) -> str:
    oldest = min(gpu_capabilities, default=(0, 0))
    return "bfloat16" if on_tpu or oldest >= (8, 0) else "float16" if oldest >= (7, 0) else "float32"


def find_hardware(options: HardwareOptions) -> Hardware:
    """Must come before any other use of TensorFlow's devices. Sets the precision of the layers made after."""
    workers, is_chief = _cluster_role() if options.strategy in ("auto", "multi-worker") else (1, True)
    if options.strategy == "multi-worker" and not workers:
        raise InputError("--strategy multi-worker needs a cluster in TF_CONFIG. Set it, or use auto.")
    if options.strategy == "tpu":
        strategy = _tpu_strategy(options.tpu)
    elif workers > 1:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
    else:
        devices = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
        is_mirrored = options.strategy == "mirrored" or (options.strategy == "auto" and len(devices) > 1)
        strategy = tf.distribute.MirroredStrategy(devices) if is_mirrored else tf.distribute.get_strategy()

    hidden = "CUDA_VISIBLE_DEVICES" in os.environ
    if os.path.exists("/dev/nvidiactl") and not hidden and not tf.config.list_physical_devices("GPU"):
        log.warning("TensorFlow can't use this machine's NVIDIA GPU. Run: pip install 'tensorflow[and-cuda]'")
    precision = options.precision
    if precision == "auto":
        details = map(tf.config.experimental.get_device_details, tf.config.get_visible_devices("GPU"))
        precision = best_precision(
            options.strategy == "tpu", [d.get("compute_capability", (0, 0)) for d in details]
        )
    keras.config.set_dtype_policy("float32" if precision == "float32" else f"mixed_{precision}")
    return Hardware(strategy, precision, is_chief)
