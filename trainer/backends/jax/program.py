"""A function of Keras variables as one pure, jitted function of their values."""

from collections.abc import Callable, Iterator

import jax
import keras
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from trainer.models.weights import Weights
from trainer.types import Batch, Sums, Tensor

AXIS = "rows"
# By default large products run side by side and evict each other from the cache, which costs a fifth.
_ON_A_CPU = {"xla_cpu_scheduler_type": "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"}


class JaxProgram:
    """Between two calls of `settle` the values live here, and each step's are donated to the next."""

    def __init__(self, mesh: Mesh, function: Callable[..., Sums], variables: Weights, updates: bool) -> None:
        self._variables = list(variables.values())
        self._updates = updates
        self._values: list[Tensor] | None = None
        whole = PartitionSpec()
        shared = PartitionSpec(AXIS)
        self._everywhere = NamedSharding(mesh, whole)
        self._by_rows = NamedSharding(mesh, shared)

        def pure(values: list[Tensor], batch: Batch, numbers: Tensor) -> tuple[list[Tensor], Sums]:
            with keras.StatelessScope(list(zip(self._variables, values, strict=True))) as scope:
                sums = function(batch, *numbers[0, :-1])
            return [scope.get_current_value(variable) for variable in self._variables if updates], sums

        # Each host gives its own numbers, so they are sharded like the batch.
        sharded = jax.shard_map(
            pure, mesh=mesh, in_specs=(whole, shared, shared), out_specs=whole, check_vma=False
        )
        tuning = _ON_A_CPU if mesh.devices.flat[0].platform == "cpu" else None
        self._jitted = jax.jit(sharded, donate_argnums=(0,) if updates else (), compiler_options=tuning)
        self._local_devices = len(mesh.local_devices)

    def _replicate(self, value: Tensor) -> Tensor:
        copies = [jax.device_put(value, device) for device in self._everywhere.mesh.local_devices]
        return jax.make_array_from_single_device_arrays(value.shape, self._everywhere, copies)

    def __call__(self, batches: Iterator[Batch], *numbers: int) -> Sums:
        values = self._values or [self._replicate(variable.value) for variable in self._variables]
        own = np.array([[*numbers, 0]] * self._local_devices, np.int32)  # An empty array couldn't be sharded.
        updated, sums = self._jitted(
            values, next(batches), jax.make_array_from_process_local_data(self._by_rows, own)
        )
        self._values = updated or values
        return sums

    def settle(self) -> None:
        if self._values and self._updates:
            for variable, value in zip(self._variables, self._values, strict=True):
                variable.assign(value.addressable_data(0))
        self._values = None

    def trace(self, batch: Batch, numbers: int) -> jax.stages.Traced:
        """For batches shaped like this global one. Needs no real device."""

        def like(value: Tensor, sharding: NamedSharding) -> jax.ShapeDtypeStruct:
            return jax.ShapeDtypeStruct(tuple(value.shape), value.dtype, sharding=sharding)

        return self._jitted.trace(
            [like(variable, self._everywhere) for variable in self._variables],
            {name: like(rows, self._by_rows) for name, rows in batch.items()},
            like(np.zeros((self._by_rows.num_devices, numbers + 1), np.int32), self._by_rows),
        )
